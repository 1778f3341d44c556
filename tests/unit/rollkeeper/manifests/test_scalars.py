import json

import pytest

from apis import kubeyaml
from rollkeeper.errors import UserError
from rollkeeper.manifests.convert import Options, convert
from rollkeeper.manifests.sources import InputFile
from tests.unit.sample_manifests import changed, config, stream

HERE = "typed-here"


def named(kind, version="v1", **changes):
    return changed({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}}, changes)


def run(obj, typed, form="yaml", **parameters):
    text = kubeyaml.dump_all([obj]) if form == "yaml" else json.dumps(obj).replace(f'"{HERE}"', HERE)
    return convert([InputFile("in", text.replace(HERE, typed).encode())], Options(parameters=parameters))


def filled(obj, value):
    return json.loads(json.dumps(obj).replace(f'"{HERE}"', json.dumps(value)))


ENV = config(container__env=[{"name": "A", "value": HERE}])
PORT = config(container__ports=[{"containerPort": HERE}])
MODE = config(pod__volumes=[{"name": "v", "secret": {"secretName": "s", "defaultMode": HERE}}])
PAUSED = config(spec__paused=HERE)


@pytest.mark.parametrize(
    ("form", "typed"),
    [
        *(
            ("yaml", text)
            for text in ("8080", "1.10", "0755", "0x1F", "1_000", "1e3", "+1", "yes", "Off", "True")
        ),
        *(("json", text) for text in ("8080", "1.10", "1e3", "2.0", "-0", "true", "1" * 30)),
    ],
)
def test_text_is_what_was_typed(form, typed):
    conversion = run(ENV, typed, form)
    assert conversion.objects == [filled(ENV, typed)]
    [warning] = conversion.warnings
    assert "DeploymentConfig/web: converted" in warning
    assert "spec.template.spec.containers[0].env[0].value" in warning
    assert typed not in warning


JOB = {"backoffLimit": HERE, "template": config()["spec"]["template"]}
PLAIN = {
    "port": (PORT, '"8080"', 8080),
    "replicas": (config(spec__replicas=HERE), "'2'", 2),
    "boolean": (PAUSED, '"True"', True),
    "boolean as a word": (PAUSED, '"no"', False),
    "octal mode": (MODE, '"0644"', 0o644),
    "probe's port": (config(container__readinessProbe={"tcpSocket": {"port": HERE}}), '"80"', 80),
    "surge": (config(spec__strategy__rollingParams__maxSurge=HERE), '"1"', 1),
    "argument": (config(container__args=["sleep", HERE]), "3600", "3600"),
    "annotation": (named("Thing", "example.com/v1", metadata__annotations__a=HERE), "true", "true"),
    "label": (named("Service", metadata__labels__version=HERE), "1.0", "1.0"),
    "name": (named("ConfigMap", metadata__name=HERE), "2024", "2024"),
    "ConfigMap": (named("ConfigMap", data__a=HERE), "no", "no"),
    "Secret's stringData": (named("Secret", stringData__pin=HERE), "0123", "0123"),
    "tag": (stream({"name": HERE}), "3.10", "3.10"),
    "target port": (named("Service", spec__ports=[{"port": 80, "targetPort": HERE}]), '"8080"', 8080),
    "autoscaler": (named("HorizontalPodAutoscaler", "autoscaling/v2", spec__maxReplicas=HERE), '"5"', 5),
    "CronJob": (named("CronJob", "batch/v1", spec__jobTemplate__spec=JOB), '"0"', 0),
    "Pod": (named("Pod", spec__hostNetwork=HERE), '"false"', False),
    "policy": (named("RolloutPolicy", "rollkeeper.io/v1", spec__steps=[{"percent": HERE}]), '"20"', 20),
}


@pytest.mark.parametrize(("obj", "typed", "value"), PLAIN.values(), ids=PLAIN)
def test_a_plain_meaning_is_taken_with_a_warning(obj, typed, value):
    conversion = run(obj, typed)
    assert json.dumps(conversion.objects) == json.dumps([filled(obj, value)])
    assert ["converted" in warning for warning in conversion.warnings] == [True]


RIGHT = {
    "octal mode": (MODE, "0644", 0o644),
    "boolean": (PAUSED, "yes", True),
    "quantity": (config(container__resources__limits__cpu=HERE), "0.50", 0.5),
    "named port": (config(container__readinessProbe={"tcpSocket": {"port": HERE}}), "http", "http"),
    "another project's Service": (
        named("Service", "example.com/v1", spec__ports=[{"port": HERE}]),
        '"1"',
        "1",
    ),
}


@pytest.mark.parametrize(("obj", "typed", "value"), RIGHT.values(), ids=RIGHT)
def test_the_right_type_is_left_alone(obj, typed, value):
    conversion = run(obj, typed)
    assert (json.dumps(conversion.objects), conversion.warnings) == (json.dumps([filled(obj, value)]), [])


AMBIGUOUS = {
    **{
        f"port {typed}": (PORT, typed)
        for typed in ('"080"', '"8,080"', '"80.5"', '"1e3"', '"٨٠"', '""', "true")
    },
    "too large": (config(spec__replicas=HERE), '"4294967296"'),
    "mode that may be octal": (MODE, '"400"'),
    "number for a boolean": (PAUSED, "1"),
    "digit for a boolean": (PAUSED, '"0"'),
    "Secret's data": (named("Secret", data__pin=HERE), "1234"),
    "list for text": (ENV, "[1]"),
}


@pytest.mark.parametrize(("obj", "typed"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_any_other_is_refused(obj, typed):
    with pytest.raises(UserError, match=r"in: \w+/web: (spec|data).*: is "):
        run(obj, typed)


@pytest.mark.parametrize("reference", ["${V}", "${{V}}"])
@pytest.mark.parametrize(
    ("given", "version"), [({}, "1.10"), ({"V": "2.0"}, "2.0")], ids=["default", "given"]
)
def test_a_parameter_keeps_its_spelling(reference, given, version):
    def app(value, replicas):
        return config(container__env=[{"name": "A", "value": value}], spec__replicas=replicas)

    parameters = [{"name": "V", "value": HERE}, {"name": "N", "value": 2, "required": "true"}]
    template = named("Template", objects=[app(reference, reference.replace("V", "N"))], parameters=parameters)
    conversion = run(template, "1.10", **given)
    assert conversion.objects == [app(version, 2)]
    assert "Template/web: converted to the field's type" in conversion.warnings[0]


def test_one_anchor_serves_a_number_and_a_text():
    text = "apiVersion: v1\nkind: Service\nspec: {ports: [port: &p 80]}\nmetadata: {name: a, labels: {p: *p}}"
    [service] = convert([InputFile("in", text.encode())], Options()).objects
    assert (service["spec"]["ports"], service["metadata"]["labels"]) == ([{"port": 80}], {"p": "80"})
