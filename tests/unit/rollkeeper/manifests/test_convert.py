import json
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from apis import kubeyaml, names
from rollkeeper.cli import app
from rollkeeper.errors import UserError
from rollkeeper.manifests import export
from rollkeeper.manifests.convert import Options, convert
from rollkeeper.manifests.sources import InputFile
from tests.e2e.harness.builders import config_map, notifier, policy, rule, secret
from tests.unit import corpus
from tests.unit.sample_manifests import FULL_CONFIG, WRONG_VALUES, changed, config, follows, paths, stream

EXAMPLES = Path(__file__).parents[4] / "examples"
OLD_REGISTRY = "image-registry.openshift-image-registry.svc:5000"


def run(*documents, **options):
    return convert([InputFile("in.json", "\n".join(map(json.dumps, documents)).encode())], Options(**options))


def named(kind, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "web"}, **fields}


def template(*objects, parameters=(), **fields):
    return named("Template", objects=list(objects), parameters=list(parameters), **fields)


def substituted(value, *parameters, **given):
    conversion = run(
        template(named("Thing", "example.com/v1", spec=value), parameters=parameters), parameters=given
    )
    return conversion.objects[0]["spec"]


def revision(**annotations):
    obj = named("ReplicationController", spec={"template": config()["spec"]["template"]})
    owners = [{"kind": "DeploymentConfig", "name": "web", "uid": "u", "controller": True}]
    metadata = {"name": "web-1", "namespace": "old", "uid": "r", "ownerReferences": owners}
    return {**obj, "metadata": {**metadata, "labels": {names.CONFIG_NAME: "web"}, "annotations": annotations}}


# The right-hand sides are what `oc process --local` gives.
@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[("${N}", "3"), ("${{N}}", 3), ("a${N}${N}", "a33"), ("x${{N}}", "x${{N}}"), ("${{WORD}}", "hi")],
        *[("${{LIST}}", [1]), ("${{EMPTY}}", ""), ("${SHELL} $(N)", "${SHELL} $(N)"), ("${NESTED}", "${N}")],
        ({"k${N}": "v"}, {"k3": "v"}),
    ],
    ids=str,
)
def test_substitution(written, value):
    values = {"N": "3", "WORD": "hi", "LIST": "[1]", "EMPTY": "", "NESTED": "${N}"}
    assert substituted(written, *({"name": name, "value": text} for name, text in values.items())) == value


def test_a_generated_value_follows_its_expression_unless_one_is_given():
    parameter = {"name": "P", "generate": "expression", "from": r"u[A-C0-1]{40}-[\d]{3}[\w]{2}"}
    first, second = (substituted("${P}", parameter) for _ in range(2))
    assert re.fullmatch(r"u[A-C01]{40}-\d{3}\w\w", first)
    assert first != second
    assert substituted("${P}", parameter, P="mine") == "mine"


def test_a_template_labels_its_objects_and_drops_only_fixed_namespaces():
    fixed = config(apiVersion="v1", metadata__namespace="fixed", metadata__labels={"a": "own"})
    chosen = changed(named("Service"), {"metadata__namespace": "${NS}"})
    dc, service = run(
        template(fixed, chosen, parameters=[{"name": "NS", "value": "x"}], labels={"a": "${NS}"})
    ).objects
    assert dc == config(metadata__labels={"a": "x"})
    assert service["metadata"]["namespace"] == "x"


def test_lists_nest_and_typed_lists_name_their_items():
    typed = {"apiVersion": "v1", "kind": "ImageStreamList", "items": [{"metadata": {"name": "a"}}]}
    objects = run({"kind": "List", "items": [typed, template(named("Service"))]}).objects
    assert [(obj["apiVersion"], obj["kind"]) for obj in objects] == [
        ("image.openshift.io/v1", "ImageStream"),
        ("v1", "Service"),
    ]


TARGET = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"}
RBAC = "rbac.authorization.k8s.io"
POD = config()["spec"]["template"]
UPGRADES = {
    "HPA target": (
        named(
            "HorizontalPodAutoscaler",
            "autoscaling/v1",
            spec={"scaleTargetRef": {**TARGET, "apiVersion": "v1"}},
        ),
        named("HorizontalPodAutoscaler", "autoscaling/v1", spec={"scaleTargetRef": TARGET}),
    ),
    "oldest HPA": (
        named(
            "HorizontalPodAutoscaler",
            "extensions/v1beta1",
            spec={"scaleRef": {**TARGET, "subresource": "scale"}, "cpuUtilization": {"targetPercentage": 70}},
        ),
        named(
            "HorizontalPodAutoscaler",
            "autoscaling/v1",
            spec={"scaleTargetRef": TARGET, "targetCPUUtilizationPercentage": 70},
        ),
    ),
    "HPA metrics": (
        named(
            "HorizontalPodAutoscaler",
            "autoscaling/v2beta1",
            spec={"metrics": [{"resource": {"targetAverageUtilization": 70}}]},
        ),
        named(
            "HorizontalPodAutoscaler",
            "autoscaling/v2",
            spec={"metrics": [{"resource": {"target": {"type": "Utilization", "averageUtilization": 70}}}]},
        ),
    ),
    "binding": (
        named("RoleBinding", roleRef={"name": "edit"}, userNames=["system:serviceaccount:ci:bot"]),
        named(
            "RoleBinding",
            f"{RBAC}/v1",
            roleRef={"name": "edit", "kind": "ClusterRole", "apiGroup": RBAC},
            subjects=[{"kind": "ServiceAccount", "namespace": "ci", "name": "bot"}],
        ),
    ),
    "role": (
        named("Role", rules=[{"resources": ["pods", "deploymentconfigs/scale"], "verbs": ["get"]}]),
        named(
            "Role",
            f"{RBAC}/v1",
            rules=[
                {"apiGroups": [""], "resources": ["pods", "deploymentconfigs/scale"], "verbs": ["get"]},
                {
                    "apiGroups": ["apps.openshift.io"],
                    "resources": ["deploymentconfigs/scale"],
                    "verbs": ["get"],
                },
            ],
        ),
    ),
    "Deployment": (
        named("Deployment", "extensions/v1beta1", spec={"template": POD}),
        named("Deployment", "apps/v1", spec={"template": POD, "selector": {"matchLabels": {"app": "web"}}}),
    ),
    "Ingress": (
        named("Ingress", "extensions/v1beta1", spec={"backend": {"serviceName": "web", "servicePort": 80}}),
        named(
            "Ingress",
            "networking.k8s.io/v1",
            spec={"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
        ),
    ),
    "Project": (named("ProjectRequest", displayName="Web"), named("Namespace")),
    "another project's Route": (named("Route", "serving.knative.dev/v1"),) * 2,
    "exported Service": (
        named("Service", spec={"clusterIP": "172.30.0.9"}, status={}),
        named("Service", spec={}),
    ),
    "headless Service": (
        named("Service", spec={"clusterIP": "None"}, status={}),
        named("Service", spec={"clusterIP": "None"}),
    ),
    "exported DC": (
        config(
            metadata={"name": "web", "uid": "u", "resourceVersion": "7", "ownerReferences": [{"uid": "o"}]},
            spec__rolloutRequest={"version": 4},
            status={"latestVersion": 3},
        ),
        config(),
    ),
    "leftover stream status": ({**stream(), "status": {"tags": [{"tag": "a"}]}}, stream()),
    "null text": (named("ConfigMap", data={"a": None}), named("ConfigMap", data={"a": ""})),
}


@pytest.mark.parametrize(("old", "new"), UPGRADES.values(), ids=UPGRADES)
def test_old_forms_become_todays_and_stay_so(old, new):
    assert run(old).objects == [new] == run(new).objects


def test_whatever_is_dropped_is_named():
    conversion = run(
        config(spec__triggers=None, container__capabilities={}), named("Route"), named("BuildConfig")
    )
    assert conversion.objects == [config()]
    null, unknown, route, build = conversion.warnings
    assert null == "in.json: DeploymentConfig/web: null is taken as empty: spec.triggers"
    assert unknown.endswith("spec.template.spec.containers[0].capabilities")
    assert re.search("Route/web: left out.*Ingress", route)
    assert re.search("BuildConfig/web: left out.*build in CI", build)


BIG = {"name": "P", "value": "x" * 100_000}
REFUSED = {
    "no kind": ({"image": "a"}, {}, "has no kind"),
    "misspelt kind": (named("deploymentconfig"), {}, "did you mean DeploymentConfig"),
    "misspelt List": ({"apiVersion": "v1", "kind": "LIST", "items": []}, {}, "did you mean List"),
    "port as a word": (named("Service", spec={"ports": [{"port": "http"}]}), {}, r"ports\[0\].port: is text"),
    "plain text in a Secret": (named("Secret", data={"a": "hunter2"}), {}, r"data\[a\]: is not base64"),
    "wrong group": (config(apiVersion="apps/v1"), {}, "use apps.openshift.io/v1"),
    "required": (template(config(), parameters=[{"name": "A", "required": True}]), {}, "-p A=VALUE"),
    "unknown parameter": (config(), {"parameters": {"TYPO": "1"}}, "no Template has the parameter TYPO"),
    "list as a value": (
        template(config(), parameters=[{"name": "A", "value": [1]}]),
        {},
        "A: value: is a list",
    ),
    "two namespaces made one": (
        [config(metadata={"name": "web", "namespace": name, "uid": "u"}) for name in ("a", "b")],
        {"namespace": "c"},
        "in the namespaces 'a' and 'b'.*drop -n",
    ),
    "text for a number": (template(config(spec__replicas="${N}")), {}, r"spec.replicas: .*\$\{\{NAME\}\}"),
    "another namespace": (config(metadata__namespace="a"), {"namespace": "b"}, "-n says 'b'"),
    "parameter bomb": (
        template(named("Thing", "example.com/v1", spec="${P}" * 1000), parameters=[BIG]),
        {},
        "more than 16 MiB",
    ),
    "long generator": (
        template(config(), parameters=[{"name": "P", "generate": "expression", "from": "[a]{999999999}"}]),
        {},
        "use 1 to 255",
    ),
    "every problem at once": ([config(spec__replicas=-1), stream({"name": "?"})], {}, "2 problems"),
}


@pytest.mark.parametrize(("document", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_give_the_cause(document, options, cause):
    with pytest.raises(UserError, match=cause):
        run(document, **options)


def test_no_misplaced_value_gives_a_traceback():
    parameters = [{"name": "P", "generate": "expression", "from": "[a]{1}"}]
    snapshot = revision(**{names.SNAPSHOT: json.dumps(config(metadata__namespace="old"))})
    samples = [template(named("Service"), parameters=parameters, labels={"a": "b"}), snapshot, FULL_CONFIG]
    refused = 0
    for sample in (*samples, *(old for old, _ in UPGRADES.values())):
        for path in paths(sample):
            for value in WRONG_VALUES:
                try:
                    run(changed(sample, {path: value}), namespace="team", image_prefixes={"a.b": "c.d"})
                except UserError:
                    refused += 1
    assert refused > 1000


def test_a_moved_export_keeps_its_rollback_holds_and_annotation_triggers():
    def annotations(own):
        triggers = [{"from": {"name": "web:latest", "namespace": name}} for name in (own, "older")]
        holds = {f"{own}/web:latest": "a", "older/web:latest": "b"}
        return {names.REJECTED_IMAGES: holds, "image.openshift.io/triggers": triggers}

    written = {key: json.dumps(value) for key, value in annotations("old").items()}
    dc = config(metadata__namespace="old", metadata__uid="u", metadata__annotations=written)
    moved = run(dc, namespace="new").objects[0]["metadata"]["annotations"]
    assert {key: json.loads(value) for key, value in moved.items()} == annotations("new")


def test_an_export_moves_to_a_new_namespace_and_registry_with_its_snapshots():
    image = f"{OLD_REGISTRY}/old/web@sha256:{'a' * 64}"
    dc = config(
        metadata__namespace="old", container__image=image, spec__triggers=follows("app", namespace="old")
    )
    rc = changed(
        revision(**{names.SNAPSHOT: json.dumps(dc), names.PHASE: "Complete"}), {"container__image": image}
    )
    status = {"tags": [{"tag": "latest", "items": [{"dockerImageReference": image}]}]}
    objects = export.portable(
        [dc, rc, changed(stream(), {"metadata__namespace": "old", "status": status})], pytest.fail
    )
    assert f"--rewrite-image {OLD_REGISTRY}=" in run(*objects).warnings[0]

    moved = run(*objects, namespace="new", image_prefixes={f"{OLD_REGISTRY}/old": "reg.example/new"})
    printed = json.dumps(moved.objects)
    assert [obj["kind"] for obj in moved.objects] == [
        "ImageStream",
        "ReplicationController",
        "DeploymentConfig",
    ]
    assert printed.count("reg.example/new/web@sha256:") == 4
    assert not re.search(r"\bold\b|ownerReferences", printed)


def test_export_warns_of_what_will_not_restore_cleanly():
    warnings = []
    dc = config(metadata__namespace="old", spec__triggers=follows("app", namespace="openshift"))
    export.portable([dc, revision(**{names.PHASE: "Running"})], warnings.append)
    assert ["still rolling out" in warnings[0], "namespace openshift" in warnings[1]] == [True, True]


def test_the_command_prints_objects_to_stdout_and_warnings_to_stderr():
    text = (EXAMPLES / "legacy-template.yaml").read_text()
    arguments = ["convert", "-f", "-", "-p", "NAME=shop", "-p", "PASSWORD=no"]
    as_yaml, as_json = (
        CliRunner().invoke(app, [*arguments, "-o", form], input=text) for form in ("yaml", "json")
    )
    listing = json.loads(as_json.stdout)
    assert listing["kind"] == "List"
    assert listing["items"] == list(yaml.safe_load_all(as_yaml.stdout))
    assert [obj["kind"] for obj in listing["items"]] == [
        "Secret",
        "ImageStream",
        "DeploymentConfig",
        "Service",
    ]
    assert "Route/shop" in as_yaml.stderr
    strict = CliRunner().invoke(app, [*arguments, "--strict"], input=text)
    assert (type(strict.exception), strict.stdout) == (UserError, "")


REAL_CAUSES = {
    "envoy-dc.yaml": "do not match the selector",
    "smtplogger-dc.yaml": "containers[0].env: is a map; write a list",
    "deployment-simple-sleep.yaml": "spec.selector: has no matchLabels",
    "motepair-deploymentconfig.yaml": "run helm template first",
}


@corpus.needed
def test_every_file_is_accepted_or_refused_with_its_real_cause():
    accepted, refused = 0, {}
    for file in corpus.files():
        try:
            objects = corpus.converted(file).objects
        except UserError as error:
            refused[file.name] = str(error)
            continue
        again = convert([InputFile("output", kubeyaml.dump_all(objects).encode())], Options())
        assert again.objects == objects, file
        accepted += 1
    assert refused.keys() == REAL_CAUSES.keys(), refused
    assert all(cause in refused[name] for name, cause in REAL_CAUSES.items()), refused
    assert (accepted, len(refused)) == (42, 4)


GUARDS = {
    "a misspelt field": (rule(minImageAge=5), "ReleaseRule/rule: spec: .*minImageAge"),
    "a bad window": (
        rule(windows=[{"kind": "deny", "schedule": "soon"}]),
        r"ReleaseRule/rule: spec.windows\[0\]",
    ),
}


@pytest.mark.parametrize(("guard", "problem"), GUARDS.values(), ids=GUARDS)
def test_a_guard_that_would_hold_everything_is_refused(guard, problem):
    with pytest.raises(UserError, match=problem):
        run(guard)


def test_a_notifier_that_would_send_nothing_is_warned_of():
    conversion = run(notifier(selctor={}), notifier("all", namespaceSelector={}))
    assert ["Notifier/team" in warning and "selctor" in warning for warning in conversion.warnings] == [True]


def test_a_guards_scalars_are_converted_and_a_rule_may_reach_other_namespaces():
    found = run(rule(minImageAgeSeconds="60", namespaceSelector={}), policy(trackConfig="true")).objects
    assert [obj["spec"] for obj in found] == [
        {"minImageAgeSeconds": 60, "namespaceSelector": {}},
        {"trackConfig": True},
    ]


def test_a_copy_without_its_revision_and_a_record_of_releases_are_left_out():
    copy = config_map() | {"metadata": {"name": "settings-1", "labels": {names.COPY_FOR: "web"}}}
    conversion = run(copy, config(metadata__annotations={names.RELEASE: "{}"}))
    assert [obj["metadata"].get("annotations") for obj in conversion.objects] == [None]
    assert ["ConfigMap/settings-1: left out" in warning for warning in conversion.warnings] == [True]


def test_settings_and_guards_are_printed_before_the_configs_of_their_namespace():
    later = [named("Namespace"), changed(secret(), {"metadata__namespace": "web"})]
    written = [stream(), config(), named("ServiceAccount"), config_map(), policy(), rule(), *later]
    result = CliRunner().invoke(app, ["convert", "-f", "-", "-o", "json"], input=json.dumps(written))
    assert [obj["kind"] for obj in json.loads(result.stdout)["items"]] == [
        *("ImageStream", "ConfigMap", "RolloutPolicy", "ReleaseRule", "DeploymentConfig"),
        *("ServiceAccount", "Namespace", "Secret"),
    ]


def test_an_invalid_policy_goes_through_with_a_warning():
    converted = run(policy(steps=[{"percent": 200}]))
    assert len(converted.objects) == 1 and "spec.steps[0].percent" in converted.warnings[0]
