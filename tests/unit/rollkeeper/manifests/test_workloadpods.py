from rollkeeper.manifests import workloadpods
from tests.e2e.harness.builders import container, dc, pod

HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}


def test_a_config_has_the_pods_of_its_hooks_and_its_deployer():
    config = dc(
        tag="web:latest",
        params={"pre": HOOK},
        pod_spec={"serviceAccountName": "later", "securityContext": {"runAsNonRoot": True}},
    )
    config["spec"]["strategy"]["customParams"] = {"image": "org/deployer"}
    own, hook, deployer = workloadpods.of(config)
    assert (hook.title, deployer.is_deployer) == ("the pod of its pre hook", True)
    for sample in (own, hook):
        spec = sample.template["spec"]
        assert spec["securityContext"] == {"runAsNonRoot": True} and "serviceAccountName" not in spec
        assert spec["containers"][0]["image"] == workloadpods.STAND_IN_IMAGE
    assert "securityContext" not in deployer.template["spec"]


def test_a_stateful_sets_claims_become_volumes():
    template = {"spec": {"containers": [container(volumeMounts=[{"name": "data", "mountPath": "/d"}])]}}
    spec = {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    [sample] = workloadpods.of({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {}, "spec": spec})
    assert sample.template["spec"]["volumes"] == [
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    ]


def test_a_bare_pod_is_left_to_its_own_dry_run():
    assert workloadpods.of(pod()) == []
