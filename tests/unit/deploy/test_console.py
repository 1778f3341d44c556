"""The chart's read-only console. The real node runs it."""

import json

import pytest
import typer
import yaml

from hack.generate_manifest import CHART
from rollkeeper.commands import console as command
from tests.e2e.harness import pages
from tests.unit.deploy.test_helm import _template, named, pod_spec, render

NAME = "rollkeeper-console"


def kinds(objects):
    return {obj["kind"] for obj in objects if obj["metadata"]["name"] == NAME}


def arguments(objects):
    """The container's, as the real command parses them."""
    app = typer.Typer()
    app.command()(command.console)
    name, *flags = pod_spec(objects, NAME)["containers"][0]["args"]
    assert name == "console"
    return typer.main.get_command(app).make_context(name, flags).params


def test_it_is_off_by_default():
    assert kinds(render()) == set()


def test_turned_on_and_no_more_it_is_not_on_the_network_and_only_reads():
    objects = render(console={"enabled": True})
    assert kinds(objects) == {"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Deployment"}
    assert (arguments(objects)["address"], arguments(objects)["read_only"]) == ("127.0.0.1", True)
    rules = named(objects, "ClusterRole")[NAME]["rules"]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert not {"secrets", "configmaps", "pods/log"} & {name for rule in rules for name in rule["resources"]}


def test_the_guides_values_let_only_the_proxy_in():
    [block] = pages.blocks("console", language="yaml")
    values = yaml.safe_load(block)
    objects = render(**values)
    found = arguments(objects)
    assert (found["address"], found["no_token"], [*found["allowed_host"]]) == (
        "*",
        True,
        values["console"]["hosts"],
    )
    assert named(objects, "NetworkPolicy")[NAME]["spec"]["ingress"][0]["from"] == values["console"]["from"]


def test_with_namespaces_it_has_roles_there_and_a_token_can_replace_the_policy():
    console = {"enabled": True, "hosts": ["a.test"], "tokenSecret": "door", "hookOutput": True}
    objects = render(console=console, namespaces=["shop", "blog"])
    assert kinds(objects) == {"ServiceAccount", "Role", "RoleBinding", "Deployment", "Service"}
    assert ([*arguments(objects)["namespace"]], arguments(objects)["no_token"]) == (["shop", "blog"], False)
    assert pod_spec(objects, NAME)["containers"][0]["env"][0]["name"] == command.TOKEN_VARIABLE
    assert ["pods/log"] in [rule["resources"] for rule in named(objects, "Role")[NAME]["rules"]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hosts": ["a.test"]}, "any pod could read every app"),
        ({"from": [{"podSelector": {}}]}, "no Service"),
    ],
)
def test_half_a_setup_is_refused(values, message):
    assert message in _template(json.dumps({"console": {"enabled": True, **values}}), CHART).stderr
