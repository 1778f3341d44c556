import json

import pytest

from rollkeeper.assess import judgement
from rollkeeper.assess.inventory import Inventory
from rollkeeper.manifests import convert
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.sources import InputFile
from tests.unit.sample_manifests import FULL_CONFIG, WRONG_VALUES, changed, config, follows, paths, stream

INTERNAL = "image-registry.openshift-image-registry.svc:5000"
RBAC = "rbac.authorization.k8s.io/v1"


def named(kind, version="v1", name="web", **changes):
    return changed({"apiVersion": version, "kind": kind, "metadata": {"name": name}}, changes)


def app(**changes):
    return config(**{"pod__securityContext": {"runAsUser": 1001}, **changes})


def following(**source):
    return app(spec__triggers=follows("app", **source))


def imported(image, **tag):
    return stream({"name": "latest", "from": {"kind": "DockerImage", "name": image}, **tag})


def assess(**files):
    inputs = [InputFile(name, json.dumps(objects).encode()) for name, objects in files.items()]
    return judgement.assess(Inventory(convert.survey(inputs, convert.Options()).sightings, live=False))


def said(assessed):
    return [f"{concern.level} {concern.topic}" for concern in assessed.concerns]


SERVICE = named("Service", spec__selector={"app": "web"}, spec__ports=[{"port": 80}])
ROUTE = named("Route", spec={"to": {"name": "web"}, "tls": {"termination": "edge", "key": "hunter2"}})
BUILD = named(
    "BuildConfig",
    spec__output__to={"kind": "ImageStreamTag", "name": "web:latest"},
    spec__source__git__uri="https://me:hunter2@git.example/web",
)
CLAIM = named("PersistentVolumeClaim", name="data")
STORING = {
    "pod__volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}],
    "container__volumeMounts": [{"name": "v", "mountPath": "/v"}],
}
ANYUID = named(
    "RoleBinding",
    RBAC,
    roleRef={"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"},
    subjects=[{"kind": "ServiceAccount", "name": "default"}],
)
ROUTER = {"namespaceSelector": {"matchLabels": {"network.openshift.io/policy-group": "ingress"}}}
POLICY = named(
    "NetworkPolicy", "networking.k8s.io/v1", spec={"podSelector": {}, "ingress": [{"from": [ROUTER]}]}
)
SIGNED = changed(
    SERVICE, {"metadata__annotations": {"service.beta.openshift.io/serving-cert-secret-name": "tls"}}
)
TRIGGER = [
    {
        "from": {"kind": "ImageStreamTag", "name": "web:latest"},
        "fieldPath": "spec.template.spec.containers[0].image",
    }
]
ANNOTATED = app(
    apiVersion="apps/v1",
    kind="Deployment",
    spec__selector={"matchLabels": {"app": "web"}},
    metadata__annotations={"image.openshift.io/triggers": json.dumps(TRIGGER)},
)
MIGRATES = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}

CASES = {
    "a plain app": ([app(), SERVICE], []),
    "an imported image": ([following(), imported("reg.example/web:1")], []),
    "a Route": ([app(), SERVICE, ROUTE], ["work route"]),
    "another app's Route": ([app(), ROUTE], []),
    "an Ingress of the router": (
        [
            app(),
            SERVICE,
            named(
                "Ingress",
                "networking.k8s.io/v1",
                spec={
                    "ingressClassName": "openshift-default",
                    "defaultBackend": {"service": {"name": "web"}},
                },
            ),
        ],
        ["work route"],
    ),
    "a build": ([following(), stream(), BUILD], ["work build"]),
    "a build behind an alias": (
        [
            following(name="web:prod"),
            stream({"name": "prod", "from": {"kind": "ImageStreamTag", "name": "latest"}}),
            BUILD,
        ],
        ["work build"],
    ),
    "a Deployment's build": ([ANNOTATED, stream(), BUILD], ["work build"]),
    "a tag that nothing fills": ([following(), stream()], ["check image"]),
    "OpenShift's stream": ([following(namespace="openshift"), stream()], ["work shared-stream"]),
    "OpenShift's stream, brought along": (
        [
            following(namespace="openshift"),
            changed(imported("reg.example/a"), {"metadata__namespace": "openshift"}),
        ],
        [],
    ),
    "another project's stream": ([following(namespace="tools")], ["work shared-stream"]),
    "its own namespace by name": (
        [changed(following(namespace="shop"), {"metadata__namespace": "shop"}), imported("reg.example/a")],
        [],
    ),
    "the internal registry": ([app(container__image=f"{INTERNAL}/shop/web")], ["work internal-registry"]),
    "an import from it": ([following(), imported(f"{INTERNAL}/dev/web")], ["work internal-registry"]),
    "a placeholder in it": (
        [changed(following(), {"container__image": f"{INTERNAL}/shop/web"}), imported("reg.example/a")],
        [],
    ),
    "Red Hat's registry": ([app(container__image="registry.redhat.io/ubi9/httpd")], ["work pull-secret"]),
    "with a pull secret": (
        [
            app(container__image="registry.redhat.io/ubi9/httpd"),
            named("ServiceAccount", name="default", imagePullSecrets=[{"name": "pull"}]),
            named("Secret", name="pull"),
        ],
        [],
    ),
    "a pull secret kept elsewhere": ([app(pod__imagePullSecrets=[{"name": "pull"}])], ["check pull-secret"]),
    "a generated one": ([app(pod__imagePullSecrets=[{"name": "web-dockercfg-x7k2p"}])], ["work pull-secret"]),
    "pull-through": (
        [following(), imported("reg.example/a", referencePolicy={"type": "Local"})],
        ["check pull-secret"],
    ),
    "Red Hat's short name": ([app(container__image="rhscl/httpd-24-rhel7")], ["check image"]),
    "a local name": (
        [app(container__image="web"), stream(lookupPolicy={"local": True}), BUILD],
        ["work build", "check image-lookup"],
    ),
    "no user ID": ([config()], ["check user-id"]),
    "a container's own user ID": ([config(container__securityContext={"runAsUser": 5})], []),
    "a claim and no fsGroup": ([app(**STORING), CLAIM], ["work fs-group"]),
    "a claim and an fsGroup": ([app(**STORING, pod__securityContext__fsGroup=1), CLAIM], []),
    "a claim that is only read": ([app(**STORING, container__volumeMounts__0__readOnly=True), CLAIM], []),
    "no IDs under anyuid": ([config(**STORING), CLAIM, ANYUID], ["work scc"]),
    "another account's SCC": ([app(), changed(ANYUID, {"subjects__0__name": "other"})], []),
    "privileged": ([app(container__securityContext={"privileged": True})], ["check scc"]),
    "a storage class": (
        [app(**STORING, pod__securityContext__fsGroup=1), changed(CLAIM, {"spec__storageClassName": "gp2"})],
        ["check volume"],
    ),
    "a removed volume type": (
        [app(pod__volumes=[{"name": "v", "glusterfs": {"path": "a"}}])],
        ["work volume"],
    ),
    "a serving certificate": (
        [app(pod__volumes=[{"name": "v", "secret": {"secretName": "tls"}}]), SIGNED],
        ["work serving-certificate"],
    ),
    "the router's policy": ([app(), SERVICE, ROUTE, POLICY], ["work route", "work network"]),
    "that policy and a worker": ([app(), POLICY], []),
    "a custom deployer": ([app(spec__strategy__customParams={"command": ["x"]})], ["work custom-deployer"]),
    "a hook before": ([app(spec__strategy__rollingParams__pre=MIGRATES)], ["check hook"]),
    "a hook after": ([app(spec__strategy__rollingParams__post=MIGRATES)], []),
    "OpenShift's nodes": (
        [app(pod__nodeSelector={"node-role.kubernetes.io/infra": ""})],
        ["work scheduling"],
    ),
    "any Linux node": ([app(pod__nodeSelector={"kubernetes.io/os": "linux"})], []),
    "OpenShift's Service": (
        [app(container__env=[{"name": "A", "value": "https://me:hunter2@thanos.openshift-monitoring.svc"}])],
        ["work platform"],
    ),
    "idled": ([app(metadata__annotations={"idling.alpha.openshift.io/idled-at": "x"})], ["work platform"]),
    "settings kept elsewhere": ([app(container__envFrom=[{"secretRef": {"name": "a"}}])], ["check settings"]),
    "optional settings": ([app(container__envFrom=[{"secretRef": {"name": "a", "optional": True}}])], []),
    "invalid, with more to do": ([app(spec__replicas=-1), SERVICE, ROUTE], ["blocker invalid", "work route"]),
}


@pytest.mark.parametrize(("objects", "concerns"), CASES.values(), ids=CASES)
def test_what_an_app_needs(objects, concerns):
    assessment = assess(file=objects)
    [assessed] = assessment.apps
    assert said(assessed) == concerns
    worst = concerns[0].split()[0] if concerns else "check"
    assert assessed.verdict == {"check": "ready", "work": "needs-work", "blocker": "blocked"}[worst]
    assert "hunter2" not in repr(assessment)


def test_every_object_is_listed_as_moving_or_as_work():
    assessment = assess(file=[app(), SERVICE, ROUTE, BUILD, named("ConfigMap", name="spare")])
    [web], [rest] = assessment.apps, assessment.others
    assert (web.moves, [c.object for c in web.concerns]) == (
        ["DeploymentConfig/web", "Service/web"],
        ["Route/web"],
    )
    assert (rest.moves, [c.object for c in rest.concerns]) == (["ConfigMap/spare"], ["BuildConfig/web"])


def test_an_app_spans_files_but_not_environments():
    files = {
        "dev/dc": [app()],
        "dev/svc": [SERVICE],
        "prod/dc": [app()],
        "prod/svc": [SERVICE],
        "prod/r": [ROUTE],
    }
    assert {found.file: said(found) for found in assess(**files).apps} == {
        "dev/dc": [],
        "prod/dc": ["work route"],
    }


def test_namespaces_keep_their_objects_apart():
    objects = [changed(obj, {"metadata__namespace": name}) for name in "ab" for obj in (app(), SERVICE)]
    apps = assess(file=[*objects, changed(ROUTE, {"metadata__namespace": "b"})]).apps
    assert {found.namespace: said(found) for found in apps} == {"a": [], "b": ["work route"]}


def test_in_a_cluster_data_and_pushed_images_stay_behind():
    pushed = {"tags": [{"tag": "latest", "items": [{"dockerImageReference": f"{INTERNAL}/shop/web"}]}]}
    objects = [
        app(**STORING, pod__securityContext__fsGroup=1, spec__triggers=follows("app")),
        {**stream(), "status": pushed},
        {**CLAIM, "status": {"phase": "Bound"}},
    ]
    [web] = judgement.assess(Inventory(map(Sighting, objects), live=True)).apps
    assert said(web) == ["work internal-registry", "work volume"]


OPEN = app(
    metadata__name="${NAME}",
    spec__replicas="${{SIZE}}",
    spec__selector={"app": "${NAME}"},
    spec__template__metadata__labels={"app": "${OTHER}"},
    container__resources__limits__memory="${SIZE}",
    container__ports=[{"containerPort": "${SIZE}"}],
    container__env=[{"name": "PASSWORD", "value": "${MADE}"}],
)
UNSET = {
    "only what the parameters decide": ({}, []),
    "a fault behind them": ({"container__imagePullPolicy": "Sometimes"}, ["blocker invalid"]),
    "a selector that no value mends": ({"spec__selector": {"name": "${NAME}"}}, ["blocker invalid"]),
    "an undeclared parameter": ({"spec__minReadySeconds": "${TYPO}"}, ["blocker invalid"]),
}


@pytest.mark.parametrize(("changes", "faults"), UNSET.values(), ids=UNSET)
def test_a_template_is_judged_without_its_required_parameters(changes, faults):
    parameters = [{"name": name, "required": True} for name in ("NAME", "SIZE", "OTHER")]
    parameters.append({"name": "MADE", "generate": "expression", "from": "[a-z]{9}", "required": True})
    service = changed(
        SERVICE, {"spec__selector": {"deploymentconfig": "${NAME}"}, "metadata__name": "${MADE}"}
    )
    route = changed(ROUTE, {"spec__to__name": "${MADE}"})
    template = named("Template", objects=[changed(OPEN, changes), service, route], parameters=parameters)
    [web] = assess(file=[template]).apps
    assert (web.name, said(web)) == ("${NAME}", [*faults, "work route", "check parameters"])
    assert "no value for NAME, SIZE, OTHER, so" in web.concerns[-1].cause
    assert "Service/${MADE}" in web.moves


def test_no_misplaced_value_gives_a_traceback():
    required = [{"name": name, "required": True} for name in ("NAME", "SIZE")]
    beside = [app(), SERVICE, ROUTE, BUILD, ANYUID, POLICY]
    template = named("Template", objects=[OPEN], parameters=required)
    blocked = 0
    for sample in (FULL_CONFIG, ANNOTATED, template, imported("reg.example/a"), SIGNED, *beside[2:]):
        for path in paths(sample):
            for value in WRONG_VALUES:
                blocked += assess(a=[changed(sample, {path: value})], b=[following(), SERVICE]).summary[
                    "blocked"
                ]
    assert blocked > 1000
