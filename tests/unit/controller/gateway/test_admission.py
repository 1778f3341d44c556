import copy

import pytest

from apis.strategic_merge import merge_patch
from controller.gateway import admission, views
from controller.kube.resources import CONFIGS, STREAMS

DIGEST = "registry.test/web@sha256:" + "a" * 64
TRIGGER = {
    "type": "ImageChange",
    "imageChangeParams": {"automatic": True, "containerNames": ["app"], "from": {"name": "web:latest"}},
}


def config(image="web:latest", **spec):
    pod = {"containers": [{"name": "app", "image": image, "ports": [{"containerPort": 80}]}]}
    return {
        "apiVersion": "apps.openshift.io/direct",
        "kind": "DeploymentConfig",
        "metadata": {"name": "web", "namespace": "shop", "uid": "u", "resourceVersion": "7"},
        "spec": {
            "replicas": 1,
            "triggers": [{"type": "ConfigChange"}],
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod},
            **spec,
        },
        "status": {
            "latestVersion": 3,
            "lastTriggeredImages": [{"namespace": "shop", "name": "web:latest", "image": DIGEST}],
        },
    }


def edited(stored, patch):
    return admission.to_store(CONFIGS, merge_patch(views.show(stored), patch), stored)


def container(obj):
    return obj["spec"]["template"]["spec"]["containers"][0]


def test_a_config_is_shown_with_defaults_and_its_last_triggered_image():
    stored = config(DIGEST, triggers=[TRIGGER])
    before = copy.deepcopy(stored)
    shown = views.show(stored)
    assert shown["apiVersion"] == "apps.openshift.io/v1"
    assert shown["spec"]["strategy"]["rollingParams"]["maxSurge"] == "25%"
    assert shown["spec"]["triggers"][0]["imageChangeParams"]["lastTriggeredImage"] == DIGEST
    assert stored == before


def test_versions_are_rewritten_by_structure_and_never_in_text():
    stored = config()
    stored["metadata"]["annotations"] = {"note": "apps.openshift.io/direct"}
    stored["metadata"]["managedFields"] = [{"manager": "m", "apiVersion": "apps.openshift.io/direct"}]
    listed = {"apiVersion": stored["apiVersion"], "kind": "DeploymentConfigList", "items": [stored]}
    metadata = views.show(listed)["items"][0]["metadata"]
    assert metadata["annotations"] == {"note": "apps.openshift.io/direct"}
    assert metadata["managedFields"][0]["apiVersion"] == "apps.openshift.io/v1"


@pytest.mark.parametrize("stored", [config(), config(DIGEST, triggers=[TRIGGER])], ids=["plain", "triggered"])
def test_writing_back_what_was_read_stores_nothing_new(stored):
    assert edited(stored, {}) == stored


def test_an_edit_stores_only_itself():
    patch = {"spec": {"strategy": {"rollingParams": {"timeoutSeconds": 60}}}}
    assert edited(config(), patch) == merge_patch(config(), patch)


def test_a_new_strategy_type_leaves_no_defaults_of_the_old_one():
    assert edited(config(), {"spec": {"strategy": {"type": "Recreate"}}})["spec"]["strategy"] == {
        "type": "Recreate"
    }


def test_a_default_that_an_edit_would_change_is_stored():
    labelled = edited(config(), {"spec": {"template": {"metadata": {"labels": {"tier": "front"}}}}})
    assert labelled["spec"]["selector"] == {"app": "web"}
    surging = edited(config(), {"spec": {"strategy": {"rollingParams": {"maxSurge": 2}}}})
    assert surging["spec"]["strategy"] == {"rollingParams": {"maxSurge": 2, "maxUnavailable": "25%"}}


def test_a_placeholders_pull_policy_is_never_stored():
    assert container(views.show(config()))["imagePullPolicy"] == "Always"
    assert "imagePullPolicy" not in container(edited(config(), {"spec": {"triggers": [TRIGGER]}}))


def test_removing_a_trigger_does_not_change_the_template():
    stored = config(triggers=[TRIGGER])
    after = views.show(edited(stored, {"spec": {"triggers": []}}))
    assert after["spec"]["template"] == views.show(stored)["spec"]["template"]


def test_a_service_account_can_be_removed():
    stored = merge_patch(config(), {"spec": {"template": {"spec": {"serviceAccountName": "robot"}}}})
    assert edited(stored, {"spec": {"template": {"spec": {"serviceAccountName": None}}}}) == config()


@pytest.mark.parametrize("image", ["", " ", None, "org/app"])
def test_a_blank_or_a_placeholder_keeps_the_injected_one(image):
    stored = config(DIGEST, triggers=[TRIGGER])
    assert admission.to_store(CONFIGS, config(image, triggers=[TRIGGER]), stored) == stored


def test_a_digest_and_the_image_of_a_requested_rollout_are_left_to_the_controller():
    stored, pinned = config(DIGEST, triggers=[TRIGGER]), DIGEST.replace("aa", "bb")
    assert (
        container(admission.to_store(CONFIGS, config(pinned, triggers=[TRIGGER]), stored))["image"] == pinned
    )
    undo = config("org/app:1", triggers=[TRIGGER]) | {"status": {"latestVersion": 4}}
    assert container(admission.to_store(CONFIGS, undo, stored))["image"] == "org/app:1"


def test_an_image_that_was_set_by_hand_can_be_replaced():
    stored = config(DIGEST.replace("aa", "bb"), triggers=[TRIGGER])
    assert (
        container(admission.to_store(CONFIGS, config("mine:2", triggers=[TRIGGER]), stored))["image"]
        == "mine:2"
    )


def test_a_status_write_keeps_every_field_that_a_typed_client_lacks():
    stored = merge_patch(config(), {"status": {"replicas": 2, "novelty": 1}})
    status = admission.status_to_store(CONFIGS, config() | {"status": {"latestVersion": 3}}, stored)["status"]
    assert status == config()["status"] | {"novelty": 1}


def test_a_pending_request_survives_a_client_that_does_not_know_it():
    stored = config(rolloutRequest={"uid": "u", "version": 4, "latest": True})
    assert edited(stored, {"spec": {"rolloutRequest": None}, "status": None}) == stored


@pytest.mark.parametrize(("written", "requested"), [(4, {"uid": "u", "version": 4}), (3, None), (5, None)])
def test_only_the_next_version_asks_for_a_rollout(written, requested):
    result = edited(config(), {"status": {"latestVersion": written}})
    assert result["spec"].get("rolloutRequest") == requested
    assert result["status"] == config()["status"]


def test_only_new_faults_are_errors():
    broken = config(minReadySeconds=-1)
    assert admission.new_errors(CONFIGS, edited(broken, {"spec": {"replicas": 0}}), broken) == []
    errors = admission.new_errors(CONFIGS, edited(broken, {"spec": {"replicas": -1}}), broken)
    assert [error.field for error in errors] == ["spec.replicas"]


@pytest.mark.parametrize("spec", [5, {"template": []}, {"triggers": "x"}, {"strategy": {"type": {}}}])
def test_a_wrong_type_is_named(spec):
    result = edited(config(), {"spec": spec})
    assert admission.new_errors(CONFIGS, result, config())[0].field.startswith("spec")


def test_a_stream_is_stored_without_shown_defaults_and_with_the_last_repeated_tag():
    stored = {
        "kind": "ImageStream",
        "metadata": {"name": "web"},
        "spec": {"tags": [{"name": "b"}, {"name": "a"}]},
    }
    wanted = views.show(stored)
    wanted["spec"]["tags"].append({"name": "b", "reference": True})
    tags = admission.to_store(STREAMS, wanted, stored)["spec"]["tags"]
    assert tags == [{"name": "a"}, {"name": "b", "reference": True}]
