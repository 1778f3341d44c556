"""deploy/kustomize, with the real kubectl. The yardstick is what plain kustomize makes of a Deployment."""

import copy
import json
import shutil
import subprocess

import pytest
import yaml

from hack import generate_kustomize
from rollkeeper.sandbox import programs
from tests.e2e.harness.builders import dc, notifier, policy, service, stream
from tests.e2e.harness.pki import Pair
from tests.e2e.harness.routes import backend, route, tls_secret

DC = ("apps.openshift.io/v1", "DeploymentConfig")
DEPLOYMENT = ("apps/v1", "Deployment")
LABELS = {"app": "web"}
ENV = [
    {"name": "MODE", "value": "base"},
    {"name": "COLOUR", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "a"}}},
    {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "a"}}},
]
GENERATORS = {
    "configMapGenerator": [{"name": "settings", "literals": ["a=1"]}],
    "secretGenerator": [{"name": "login", "literals": ["a=2"]}],
}


def obj(type, name="web", **fields):
    return {"apiVersion": type[0], "kind": type[1], "metadata": {"name": name}, **fields}


def template():
    container = {
        "image": "reg.example/app:1",
        "env": ENV,
        "envFrom": [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "login"}}],
        "ports": [{"containerPort": 80, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}],
        "volumeMounts": [{"name": "map", "mountPath": "/map"}, {"name": "data", "mountPath": "/data"}],
        "readinessProbe": {"httpGet": {"port": 80}},
        "args": ["base"],
    }
    term = {"labelSelector": {"matchLabels": LABELS}, "topologyKey": "zone"}
    terms = {
        "requiredDuringSchedulingIgnoredDuringExecution": [term],
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}],
    }
    sources = [{"configMap": {"name": "settings"}}, {"secret": {"name": "login"}}]
    spec = {
        "containers": [{"name": "app", **container}, {"name": "proxy", "image": "reg.example/proxy:1"}],
        "initContainers": [{"name": "init", **container}],
        "volumes": [
            {"name": "map", "configMap": {"name": "settings"}},
            {"name": "secret", "secret": {"secretName": "login"}},
            {"name": "both", "projected": {"sources": sources}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        ],
        "imagePullSecrets": [{"name": "login"}],
        "serviceAccountName": "runner",
        "priorityClassName": "urgent",
        "affinity": {"podAffinity": terms, "podAntiAffinity": terms},
        "topologySpreadConstraints": [term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}],
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["one"]}],
        "tolerations": [{"key": "base"}],
    }
    return {"metadata": {"labels": LABELS}, "spec": spec}


def resources(workload):
    selector = LABELS if workload == DC else {"matchLabels": LABELS}
    target = {"apiVersion": workload[0], "kind": workload[1], "name": "web"}
    job = {"spec": {"template": template()}}
    return [
        obj(workload, spec={"selector": selector, "template": template()}),
        obj(("autoscaling/v2", "HorizontalPodAutoscaler"), spec={"scaleTargetRef": target}),
        obj(("v1", "Service"), spec={"ports": [{"port": 80, "protocol": "TCP"}]}),
        obj(("v1", "ServiceAccount"), "runner", secrets=[{"name": "login"}]),
        obj(("v1", "PersistentVolumeClaim"), "data"),
        obj(("scheduling.k8s.io/v1", "PriorityClass"), "urgent"),
        obj(("rbac.authorization.k8s.io/v1", "ClusterRole"), "reader"),
        *(obj(("apps/v1", kind), "other", **job) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        obj(("batch/v1", "CronJob"), "other", spec={"jobTemplate": job}),
    ]


def patches(workload):
    app = {
        "name": "app",
        "env": [{"name": "MODE", "value": "true"}, {"name": "COLOUR", "$patch": "delete"}],
        "ports": [{"containerPort": 443, "protocol": "TCP"}],
        "volumeMounts": [{"mountPath": "/map", "readOnly": True}],
        "args": ["patched"],
    }
    pod = {
        "containers": [app, {"name": "added", "image": "reg.example/app:1"}],
        "initContainers": [{"name": "init", "workingDir": "/"}],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "imagePullSecrets": [{"name": "more"}],
        "hostAliases": [{"ip": "192.0.2.2", "hostnames": ["two"]}],
        "tolerations": [{"key": "patched"}],
    }
    job = {"spec": {"template": {"spec": pod}}}
    return as_patches(
        obj(workload, **job),
        *(obj(("apps/v1", kind), "other", **job) for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        obj(("batch/v1", "CronJob"), "other", spec={"jobTemplate": job}),
        obj(("v1", "Service"), spec={"ports": [{"port": 443, "protocol": "TCP"}]}),
        obj(("v1", "ServiceAccount"), "runner", secrets=[{"name": "more"}]),
    )


def as_patches(*objects):
    return {"patches": [{"patch": yaml.safe_dump(each)} for each in objects]}


EDITS = {
    "patches": patches,
    "replicas": lambda _: {"replicas": [{"name": "web", "count": 5}]},
    "images": lambda _: {
        "images": [{"name": "reg.example/app", "newName": "new.example/app", "newTag": "2"}]
    },
    "names": lambda _: {"namePrefix": "eu-", "nameSuffix": "-2", "namespace": "shop"},
    "commonLabels": lambda _: {"commonLabels": {"env": "prod"}, "commonAnnotations": {"team": "shop"}},
    "labels": lambda _: {
        "labels": [
            {"pairs": {"own": "1"}},
            {"pairs": {"pods": "2"}, "includeTemplates": True},
            {"pairs": {"all": "3"}, "includeSelectors": True},
        ]
    },
}


@pytest.fixture(params=["1.29", "1.34"])
def build(request, tmp_path):
    kubectl = programs.install(programs.for_sandbox(request.param)) / "kubectl"
    shutil.copytree(generate_kustomize.TARGET, tmp_path / "rollkeeper")

    def run(objects, overlay, *, base=GENERATORS, component_in=("base",)):
        layers = {
            "base": {"resources": ["objects.yaml"], **base},
            "overlay": {"resources": ["../base"], **overlay},
        }
        for name, layer in layers.items():
            (tmp_path / name).mkdir(exist_ok=True)
            component = {"components": ["../rollkeeper"]} if name in component_in else {}
            (tmp_path / name / "kustomization.yaml").write_text(json.dumps(layer | component))
        (tmp_path / "base" / "objects.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(objects))))
        result = subprocess.run([kubectl, "kustomize", tmp_path / "overlay"], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        built = yaml.load_all(result.stdout, yaml.CSafeLoader)
        return {(each["kind"], each["metadata"]["name"]): each for each in built}

    return run


def as_deployment(built):
    result = {}
    for (kind, name), each in copy.deepcopy(built).items():
        for typed in (each, each.get("spec", {}).get("scaleTargetRef", {})):
            if typed.get("kind") == DC[1]:
                typed["apiVersion"], typed["kind"] = DEPLOYMENT
        if kind == DC[1]:
            each["spec"]["selector"] = {"matchLabels": each["spec"]["selector"]}
        result[each["kind"], name] = each
    return result


def every_edit(workload):
    return {key: value for edit in EDITS.values() for key, value in edit(workload).items()}


@pytest.mark.parametrize("name", EDITS)
def test_an_overlay_does_to_a_dc_what_it_does_to_a_deployment(build, name):
    expected = build(resources(DEPLOYMENT), EDITS[name](DEPLOYMENT), component_in=())
    assert as_deployment(build(resources(DC), EDITS[name](DC))) == expected


@pytest.mark.parametrize(
    ("edited", "component_in"),
    [("overlay", ["overlay"]), ("overlay", ["base", "overlay"]), ("base", ["base"])],
)
def test_the_component_serves_its_own_kustomization_and_may_be_named_twice(build, edited, component_in):
    def built(workload, component_in):
        layers = {"base": GENERATORS, "overlay": {}}
        layers[edited] = layers[edited] | every_edit(workload)
        return build(resources(workload), layers["overlay"], base=layers["base"], component_in=component_in)

    assert as_deployment(built(DC, component_in)) == built(DEPLOYMENT, ())


def test_without_the_component_a_patch_costs_the_container_its_probe(build):
    config = build(resources(DC), patches(DC), component_in=())[DC[1], "web"]
    assert "readinessProbe" not in config["spec"]["template"]["spec"]["containers"][0]


def test_hooks_and_a_custom_deployer_get_what_a_container_gets(build):
    def config(env, image):
        hook = {"execNewPod": {"env": env}}
        strategy = {
            "rollingParams": dict.fromkeys(("pre", "post"), hook),
            "recreateParams": dict.fromkeys(("pre", "mid", "post"), hook),
            "customParams": {"environment": env, **image},
        }
        pod = {"containers": [{"name": "app", "env": env, **image}]}
        return json.loads(json.dumps(obj(DC, spec={"strategy": strategy, "template": {"spec": pod}})))

    overlay = as_patches(config([{"name": "MODE", "value": "prod"}], {})) | EDITS["images"](DC)
    built = build([config(ENV, {"image": "reg.example/app:1"})], overlay)[DC[1], "web"]
    [container] = built["spec"]["template"]["spec"]["containers"]
    assert container["env"][2]["valueFrom"]["secretKeyRef"]["name"].startswith("login-")
    assert built == config(container["env"], {"image": "new.example/app:2"})


def test_a_policy_follows_its_dc_and_its_services_and_a_stream_takes_patches_and_images(build):
    def tag(name, image):
        return {"name": name, "from": {"kind": "DockerImage", "name": image}}

    cutover = {"services": ["web"], "previewServices": ["preview"]}
    objects = [
        *(dc(), service(), service("preview")),
        policy(cutover=cutover, checks=[{"name": "errors", "query": "up", "max": 1}]),
        stream(tags=[tag("stable", "reg.example/app:1")]),
    ]
    changes = stream(tags=[tag("db", "reg.example/db:1")]), policy(checks=[{"name": "errors", "max": 2}])
    built = build(objects, {"namePrefix": "eu-"} | as_patches(*changes) | EDITS["images"](DC))
    assert (DC[1], "eu-web") in built
    assert built["RolloutPolicy", "eu-web"]["spec"] == {
        "cutover": {"services": ["eu-web"], "previewServices": ["eu-preview"]},
        "checks": [{"name": "errors", "query": "up", "max": 2}],
    }
    tags = [tag("db", "reg.example/db:1"), tag("stable", "new.example/app:2")]
    assert built["ImageStream", "eu-web"]["spec"]["tags"] == tags


def test_a_route_follows_its_services_and_its_certificate(build):
    web = route(alternateBackends=[{"name": "next"}], tls={"externalCertificate": {"name": "tls"}})
    objects = [web, backend("web"), backend("next"), tls_secret("tls", Pair("", ""))]
    assert build(objects, {"namePrefix": "eu-"})["Route", "eu-web"]["spec"] == {
        "to": {"name": "eu-web"},
        "alternateBackends": [{"name": "eu-next"}],
        "tls": {"externalCertificate": {"name": "eu-tls"}},
    }


def test_a_notifier_follows_its_generated_secret(build):
    built = build([notifier(secret="login")], {"namePrefix": "eu-"})
    name = built["Notifier", "eu-team"]["spec"]["secret"]
    assert name.startswith("eu-login-") and ("Secret", name) in built


@pytest.mark.parametrize("image", [{}, {"image": " "}], ids=["no image", "a placeholder"])
def test_what_a_dc_leaves_out_stays_out(build, image):
    config = dc(containers=[{"name": "app", **image}])
    del config["spec"]["selector"]
    spec = build([config], EDITS["images"](DC) | EDITS["commonLabels"](DC))[DC[1], "web"]["spec"]
    assert "selector" not in spec
    assert spec["template"]["spec"]["containers"] == [{"name": "app", **image}]


def test_the_field_list_is_current():
    written = (generate_kustomize.TARGET / "fields.yaml").read_text()
    assert written == generate_kustomize.fields(), "run `python -m hack.generate_kustomize`"
