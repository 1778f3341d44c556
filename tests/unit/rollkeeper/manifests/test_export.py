import pytest

from apis import names
from apis.configsources import SourceRef
from apis.deploymentconfig import TrackedConfig
from rollkeeper.manifests import configcopies, dependencies, export
from tests.e2e.harness import pki
from tests.e2e.harness.builders import container, notifier, policy, rule
from tests.unit.rollkeeper.leaving import scenes
from tests.unit.sample_manifests import changed, config, follows, route, stream
from triggers import tracking


def placed(obj, namespace="shop", name="web"):
    return changed(obj, {"metadata__namespace": namespace, "metadata__name": name, "metadata__uid": "u"})


def named(kind, name="web", namespace="shop", **changes):
    return placed(changed({"apiVersion": "v1", "kind": kind}, changes), namespace, name)


def revision(namespace, version, **changes):
    metadata = {"labels": {names.CONFIG_NAME: "web"}, "annotations": {names.PHASE: "Complete"}}
    obj = changed(config(kind="ReplicationController", apiVersion="v1", metadata=metadata), changes)
    return placed(obj, namespace, f"web-{version}")


def keys(objects):
    return [f"{o['metadata'].get('namespace', '')}/{o['kind']}/{o['metadata']['name']}" for o in objects]


def test_configs_of_one_name_keep_their_own_revisions_and_namespaces():
    live = [
        placed(config(), "b"),
        placed(config(), "a"),
        revision("a", 1),
        revision("b", 7),
        revision("c", 1),
    ]
    assert keys(export.portable(live, pytest.fail, namespaces=True)) == [
        *("/Namespace/a", "/Namespace/b", "b/ReplicationController/web-7", "a/ReplicationController/web-1"),
        *("b/DeploymentConfig/web", "a/DeploymentConfig/web"),
    ]


def test_of_the_clusters_own_namespaces_only_the_followed_streams_are_taken():
    copy = {"name": "a", "from": {"kind": "ImageStreamTag", "name": "base:1", "namespace": "openshift"}}
    live = [
        placed(config(spec__triggers=follows("app", name="db:1", namespace="openshift"))),
        placed(stream(copy), "openshift", "db"),
        *(placed(stream(), "openshift", name) for name in ("base", "unused")),
        placed(config(), "openshift-console"),
    ]
    warnings = []
    kept = export.without_platform(live, warnings.append)
    assert keys(kept) == [
        "shop/DeploymentConfig/web",
        "openshift/ImageStream/db",
        "openshift/ImageStream/base",
    ]
    assert "left out, as the cluster's own: 2 in openshift, openshift-console" in warnings[0]


HOOK = {"execNewPod": {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "hook"}}}]}}
APP = config(
    container__envFrom=[{"configMapRef": {"name": "env"}}],
    pod__volumes=[
        {"name": "a", "projected": {"sources": [{"secret": {"name": "tls"}}]}},
        {"name": "b", "configMap": {"name": "kube-root-ca.crt"}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
    ],
    spec__strategy__rollingParams__pre=HOOK,
)
ISSUED = {"service.beta.openshift.io/originating-service-name": "web"}
TAKEN = {
    "a Service by the pods' label": ([named("Service", spec__selector={"app": "web"})], 1),
    "a Service by the controller's label": (
        [named("Service", spec__selector={"deploymentconfig": "web"})],
        1,
    ),
    "a pinned Service": ([named("Service", spec__selector={"app": "web", "deployment": "web-3"})], 1),
    "another app's Service": ([named("Service", spec__selector={"app": "db"})], 0),
    "a Service with no selector": ([named("Service", spec={})], 0),
    "another namespace's Service": ([named("Service", namespace="b", spec__selector={"app": "web"})], 0),
    "its autoscaler": (
        [named("HorizontalPodAutoscaler", spec__scaleTargetRef={"kind": "DeploymentConfig", "name": "web"})],
        1,
    ),
    "a Deployment's autoscaler": (
        [named("HorizontalPodAutoscaler", spec__scaleTargetRef={"kind": "Deployment", "name": "web"})],
        0,
    ),
    "its budget": (
        [
            named(
                "PodDisruptionBudget", spec__selector__matchExpressions=[{"key": "app", "operator": "Exists"}]
            )
        ],
        1,
    ),
    "its settings": ([named("ConfigMap", "env"), named("Secret", "tls"), named("Secret", "hook")], 3),
    "unused settings": ([named("ConfigMap", "tls"), named("Secret", "env")], 0),
    "an old revision's settings": (
        [
            named("ConfigMap", "old"),
            revision("shop", 1, container__envFrom=[{"configMapRef": {"name": "old"}}]),
        ],
        2,
    ),
    "the cluster's authority": ([named("ConfigMap", "kube-root-ca.crt")], 0),
    "a serving certificate": ([named("Secret", "tls", metadata__annotations=ISSUED)], 0),
    "a Route and its external certificate": (
        [placed(route(spec__tls__externalCertificate={"name": "own"})), named("Secret", "own")],
        2,
    ),
    "what was made from a Route": (
        [named("Secret", "tls", metadata__labels={names.MADE_FROM_ROUTE: "x"})],
        0,
    ),
    "a Route that was made from an Ingress": (
        [placed(route(metadata__ownerReferences=[{"kind": "Ingress"}]))],
        0,
    ),
    "an untouched account": (
        [named("ServiceAccount", "default", imagePullSecrets=[{"name": "default-dockercfg-x7k2p"}])],
        0,
    ),
    "an account's pull secret": (
        [named("ServiceAccount", "default", imagePullSecrets=[{"name": "pull"}]), named("Secret", "pull")],
        2,
    ),
}


@pytest.mark.parametrize(("offered", "count"), TAKEN.values(), ids=TAKEN)
def test_only_what_a_config_uses_goes_along(offered, count):
    assert len(export.portable([placed(APP), *offered], lambda _: None)) == count + 1


def test_a_claim_loses_its_volume_and_says_so():
    bound = {"pv.kubernetes.io/bound-by-controller": "yes", "volume.kubernetes.io/storage-provisioner": "old"}
    live = named("PersistentVolumeClaim", "data", metadata__annotations=bound, spec={"volumeName": "pv-1"})
    warnings = []
    claim, _ = export.portable([placed(APP), live], warnings.append)
    assert (claim["spec"], list(claim["metadata"]["annotations"])) == ({}, ["rollkeeper.io/exported"])
    assert ["PersistentVolumeClaim/data in shop" in w and "copy the data" in w for w in warnings] == [True]


PAIR = pki.issue("shop.example.com")
KEYED = {
    "in its field": {"certificate": PAIR.certificate, "key": PAIR.key},
    "among the certificates": {"certificate": PAIR.key + PAIR.certificate},
}


@pytest.mark.parametrize("tls", KEYED.values(), ids=KEYED)
def test_a_routes_key_goes_along_only_with_secrets(tls):
    live, warnings = [placed(route(spec__tls=tls))], []
    assert export.portable(live, warnings.append)[0]["spec"]["tls"] == {"certificate": PAIR.certificate}
    assert ["Route/web in shop" in w and "--with-secrets" in w for w in warnings] == [True]
    assert export.portable(live, pytest.fail, with_secrets=True)[0]["spec"]["tls"] == tls


def test_the_oldest_route_comes_first():
    live = [placed(route(metadata__creationTimestamp=t), name=n) for n, t in (("a", "2025"), ("b", "2024"))]
    assert keys(export.portable(live, pytest.fail)) == ["shop/Route/b", "shop/Route/a"]


READING = [container() | {"envFrom": [{"configMapRef": {"name": "env"}}, {"secretRef": {"name": "login"}}]}]
ENV = TrackedConfig("ConfigMap", "env", "env-1", rejected=("env-2",))
LOGIN = TrackedConfig("Secret", "login", "login-1")


def tracked(*entries):
    revision = scenes.rc(tracked=entries, containers=READING)
    return revision | {"apiVersion": "v1", "kind": "ReplicationController"}


def copy(kind, name):
    return named(kind, name, metadata__labels={names.COPY_FOR: "web"})


COPIES = [*(copy("ConfigMap", f"env-{n}") for n in (1, 2, 3)), copy("Secret", "login-1")]
NEVER_MADE = TrackedConfig("Secret", "login", tracking.copy_name(scenes.stored().metadata, "login", None))
WITH_COPIES = {
    "used and rejected": ([tracked(ENV, LOGIN), *COPIES], True, ["env-1", "env-2", "login-1"], ""),
    "without Secrets": ([tracked(ENV, LOGIN), *COPIES], False, ["env-1", "env-2"], "add --with-secrets"),
    "no history": (COPIES, True, [], ""),
    "a deleted copy": ([tracked(ENV), COPIES[0]], True, ["env-1"], "not all there"),
    "an optional Secret that never was": ([tracked(NEVER_MADE)], False, [], ""),
    "a serving certificate": (
        [tracked(LOGIN), *COPIES, named("Secret", "login", metadata__annotations=ISSUED)],
        True,
        [],
        "copies of Secret login are left out, because the old cluster issued it",
    ),
}


@pytest.mark.parametrize(("live", "with_secrets", "taken", "warning"), WITH_COPIES.values(), ids=WITH_COPIES)
def test_copies_go_along_with_their_revisions(live, with_secrets, taken, warning):
    warnings = []
    result = export.portable([placed(config()), *live], warnings.append, with_secrets=with_secrets)
    assert [o["metadata"]["name"] for o in result if o["kind"] in ("ConfigMap", "Secret")] == taken
    assert warning in warnings[0] if warning else not warnings


def test_a_revision_needs_the_original_of_a_copy_only_if_it_is_there():
    assert dependencies.needed([tracked(LOGIN)])["shop", "Secret", "login"] is True


def test_copies_and_guards_come_before_revisions_and_configs():
    live = [placed(config()), tracked(ENV), placed(policy()), placed(rule()), *COPIES]
    kinds = [obj["kind"] for obj in export.portable(live, pytest.fail)]
    assert kinds[2:] == ["ReleaseRule", "RolloutPolicy", "ReplicationController", "DeploymentConfig"]


def test_a_notifier_is_exported_without_its_outbox_and_needs_its_secret():
    live = placed(notifier() | {"status": {"outbox": [{"id": "a"}]}})
    assert dependencies.needed([live]) == {("shop", "Secret", "team"): False}
    [exported] = export.portable([live], pytest.fail)
    assert (exported["spec"], "status" in exported) == (notifier()["spec"], False)


def test_a_rule_that_is_not_exported_is_missed_and_its_holds_are_dropped():
    status = {"conditions": [{"type": "Releasable"}], "releaseHolds": [{"rule": "system/all"}]}
    warnings = []
    [exported] = export.portable([placed(config(status=status))], warnings.append)
    assert ("status" in exported, ["ReleaseRules" in warning for warning in warnings]) == (False, [True])


def test_a_revision_that_lost_a_copy_names_the_original():
    lost = configcopies.without(tracked(ENV, LOGIN), {SourceRef("Secret", "login-1")})
    assert (configcopies.entries(lost), lost["spec"]) == ((ENV,), tracked(ENV)["spec"])
    assert "login-1" not in lost["metadata"]["annotations"][names.SNAPSHOT]
