"""What the Helm chart renders. tests/e2e/test_installation.py and the real node install it."""

import functools
import json
import os
import subprocess
import sys
import zipfile

import pytest
import typer
import yaml
from typer.testing import CliRunner

from controller.gateway.settings import GatewaySettings
from controller.routes.component import targets_of
from controller.routes.targets import IngressTarget
from controller.settings import Settings
from hack import generate_manifest
from hack.generate_manifest import CHART, DEPLOY
from rollkeeper.commands.flags import settings_command
from rollkeeper.sandbox import programs
from tests.e2e.harness import pages, routes

STALE = "deploy/ is out of date; run `make manifest`"
ROUTES = {"enabled": True, "domain": "apps.example.com"}
SHARDS = [
    {"name": "eu", "selector": "region in (eu,uk)"},
    {"name": "rest", "selector": "region notin (eu,uk)"},
]


@functools.cache
def _template(values, chart, *options):
    helm = programs.install(programs.HELM) / "helm"
    argv = [helm, "template", "any", chart, "--namespace=platform", "--values=-", *options]
    return subprocess.run(argv, input=values, capture_output=True, text=True)


def render(chart=CHART, **values):
    result = _template(json.dumps(values), chart)
    assert result.returncode == 0, result.stderr
    return load(result.stdout)


def load(text):
    return [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]


def named(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


def pod_spec(objects, name):
    return named(objects, "Deployment")[name]["spec"]["template"]["spec"]


def settings_of(objects, name, settings_type=Settings):
    """The container's arguments, as the real command line parses them."""
    parsed = []
    app = typer.Typer()
    app.command()(settings_command(settings_type, parsed.append))
    result = CliRunner().invoke(app, pod_spec(objects, name)["containers"][0]["args"][1:])
    assert result.exit_code == 0, result.output
    return parsed[0]


def test_what_is_generated_agrees_with_its_sources():
    links = {link: link.readlink() for link in CHART.glob("files/*/*")}
    assert links == generate_manifest.links(), STALE
    # As booleans, since a diff of such long texts takes pytest minutes.
    schema_agrees = generate_manifest.SCHEMA.read_text() == generate_manifest.schema()
    manifest_agrees = generate_manifest.MANIFEST.read_text() == generate_manifest.manifest()
    assert schema_agrees and manifest_agrees, STALE


def test_the_plain_manifest_holds_no_secret():
    assert named(load(generate_manifest.MANIFEST.read_text()), "Secret") == {}


def test_the_chart_works_from_the_wheel(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, DEPLOY.parent]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    packaged = tmp_path / "rollkeeper" / "_deploy"
    values = {"webhook": {"existingSecret": "token"}}
    assert render(packaged / "helm" / "rollkeeper", **values) == render(**values)
    assert sorted(os.listdir(packaged / "rbac")) == sorted(os.listdir(DEPLOY / "rbac"))


def test_crds_are_their_sources_and_are_kept_on_uninstall():
    sources = [obj for file in DEPLOY.glob("crds/*") for obj in load(file.read_text())]
    rendered = named(render(), "CustomResourceDefinition")
    assert {name: crd["spec"] for name, crd in rendered.items()} == {
        crd["metadata"]["name"]: crd["spec"] for crd in sources
    }
    assert {crd["metadata"]["annotations"]["helm.sh/resource-policy"] for crd in rendered.values()} == {
        "keep"
    }


def test_no_rule_is_lost_and_leases_are_limited_to_our_namespace():
    objects = render()
    (source,) = load((DEPLOY / "rbac" / "controller.yaml").read_text())
    leases = named(objects, "Role")["rollkeeper-leases"]["rules"]
    assert [rule["resources"] for rule in leases] == [["leases"]]
    others = [rule for rule in source["rules"] if rule not in leases]
    assert named(objects, "ClusterRole")["rollkeeper-controller"]["rules"] == others


def test_everything_follows_the_release_namespace():
    assert "rollkeeper-system" not in json.dumps(render())


def test_each_process_has_two_replicas_a_budget_and_its_own_account():
    objects = render()
    for name in ("rollkeeper-controller", "rollkeeper-gateway"):
        spec = named(objects, "Deployment")[name]["spec"]
        assert spec["replicas"] == 2
        assert named(objects, "PodDisruptionBudget")[name]["spec"]["selector"] == spec["selector"]
        assert spec["template"]["spec"]["serviceAccountName"] == name
        assert name in named(objects, "ServiceAccount")


def test_flags_reach_the_command_line():
    flags = {
        "registryAlias": ["a.example=b.example", "c.example=b.example"],
        "allowedRegistries": ["*", "*.example.org"],
        "sharedImageNamespaces": [],
        "importSeconds": 86400000,
        "pollSeconds": 0.5,
        "createStreams": True,
        "workloadTriggers": False,
    }
    objects = render(
        controller={"flags": flags, "registryAuthSecret": "auth", "registryCaConfigMap": "ca"},
        gateway={"flags": {"caLifetimeSeconds": 31536001}},
    )
    assert settings_of(objects, "rollkeeper-controller") == Settings(
        registry_alias=("a.example=b.example", "c.example=b.example"),
        allowed_registries=("*", "*.example.org"),
        shared_image_namespaces=(),
        import_seconds=86400000,
        poll_seconds=0.5,
        create_streams=True,
        workload_triggers=False,
        registry_auth_file="/etc/rollkeeper/registry-auth/.dockerconfigjson",
        registry_ca_file="/etc/rollkeeper/registry-ca/ca.crt",
        webhook_token_file="/etc/rollkeeper/webhook/token",
    )
    mounts = pod_spec(objects, "rollkeeper-controller")["containers"][0]["volumeMounts"]
    assert {mount["mountPath"] for mount in mounts} == {
        f"/etc/rollkeeper/{name}" for name in ("registry-auth", "registry-ca", "webhook")
    }
    gateway = settings_of(objects, "rollkeeper-gateway", GatewaySettings)
    assert gateway == GatewaySettings(
        ca_lifetime_seconds=31536001,
        shared_image_namespaces=(),
        registry_alias=("a.example=b.example", "c.example=b.example"),
        allowed_registries=("*", "*.example.org"),
        registry_auth_file="/etc/rollkeeper/registry-auth/.dockerconfigjson",
        registry_ca_file="/etc/rollkeeper/registry-ca/ca.crt",
    )


def test_values_reused_from_the_released_chart_still_render():
    released = {"templates": None, "projects": None, "routes": None, "webhook": {"existingSecret": "token"}}
    assert render(**released) == render(webhook=released["webhook"])
    turned_on = released | {"templates": {"enabled": True, "sharedNamespace": None}}
    assert "openshift" in named(render(**turned_on), "Namespace")


def test_a_gateway_that_calls_no_registry_gets_no_credential():
    objects = render(controller={"registryAuthSecret": "auth"}, gateway={"flags": {"imageMetadata": False}})
    assert "volumes" not in pod_spec(objects, "rollkeeper-gateway")


def test_templates_and_projects_are_opt_in_and_nobody_may_make_a_project():
    plain = json.dumps(render())
    assert "template.openshift.io" not in plain and "project.openshift.io" not in plain
    objects = render(templates={"enabled": True}, projects={"enabled": True})
    settings = settings_of(objects, "rollkeeper-gateway", GatewaySettings)
    assert settings == GatewaySettings(templates=True, projects=True)
    assert "rollkeeper-system" not in json.dumps(objects)
    kept = [
        named(objects, "CustomResourceDefinition")["templates.template.openshift.io"],
        named(objects, "Namespace")["openshift"],
    ]
    assert [obj["metadata"]["annotations"]["helm.sh/resource-policy"] for obj in kept] == ["keep", "keep"]
    assert "self-provisioner" in named(objects, "ClusterRole")
    assert "self-provisioner" not in [obj["roleRef"]["name"] for obj in objects if "roleRef" in obj]
    assert not named(render(templates={"enabled": True, "sharedNamespace": False}), "Namespace")


def test_the_documented_values_for_routes_reach_the_controller():
    rendered = (render(**load(block)[0]) for block in pages.blocks("routes", language="yaml"))
    gateway, ingress = (targets_of(settings_of(each, "rollkeeper-controller", Settings)) for each in rendered)
    assert gateway[0] == ("ingress", "public")
    assert ingress[1].https_only == routes.HTTPS_ONLY and ingress[1].redirect.keys() == routes.REDIRECT.keys()


def test_routes_are_opt_in_and_one_shard_serves_them_all():
    assert "route.openshift.io" not in json.dumps(render())
    ingress = {"className": "public", "redirectAnnotations": {"a.io/chain": "x,y", "a.io/on": True}}
    objects = render(routes=ROUTES | {"gateway": "edge/public", "ingress": ingress}, shards=SHARDS)
    first, second = (
        settings_of(objects, f"rollkeeper-controller-{each['name']}", Settings) for each in SHARDS
    )
    assert targets_of(first) == (
        ("edge", "public"),
        IngressTarget("public", {}, {"a.io/chain": "x,y", "a.io/on": "true"}),
    )
    assert (first.route_domain, second.route_domain) == ("apps.example.com", "")
    assert settings_of(objects, "rollkeeper-gateway", GatewaySettings).route_domain == "apps.example.com"
    assert "sandbox" not in json.dumps(objects) and "rollkeeper-system" not in json.dumps(objects)
    variables = named(objects, "ValidatingAdmissionPolicy")["rollkeeper-routes"]["spec"]["variables"]
    assert {"name": "domain", "expression": "'apps.example.com'"} in variables
    role = named(objects, "Role")["rollkeeper-route-listeners"]
    assert (role["metadata"]["namespace"], role["rules"][0]["resourceNames"]) == ("edge", ["public"])
    definition = named(objects, "CustomResourceDefinition")["routes.route.openshift.io"]
    assert definition["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    assert (
        "needs Kubernetes 1.30"
        in _template(json.dumps({"routes": ROUTES}), CHART, "--kube-version=1.29.4").stderr
    )


@pytest.mark.parametrize(
    ("registry", "is_taken"),
    [
        *((name, True) for name in ("ghcr.io/acme", "https://GHCR.io/Acme/", "localhost", "[::1]:5000/a/b")),
        *((name, False) for name in ("acme/apps", "oci://ghcr.io/acme", "u:secret@ghcr.io", "ghcr.io/a:1")),
    ],
)
def test_a_registry_that_cannot_be_one_is_refused(registry, is_taken):
    values = json.dumps({"controller": {"flags": {"registry": registry}}})
    assert (_template(values, CHART).returncode == 0) is is_taken


def test_namespaces_need_no_cluster_wide_binding():
    objects = render(namespaces=["shop", "blog"], imageNamespaces=["builds", "shop"])
    assert named(objects, "ClusterRoleBinding") == {}
    bound = [obj["metadata"]["namespace"] for obj in objects if obj["kind"] == "RoleBinding"]
    assert sorted(bound) == ["blog", "builds", "platform", "shop"]
    assert list(named(objects, "Deployment")) == ["rollkeeper-controller"]
    settings = settings_of(objects, "rollkeeper-controller")
    assert (settings.namespaces, settings.lease_name) == (("shop", "blog"), "rollkeeper")


@pytest.mark.parametrize("scope", [{}, {"namespaces": ["shop"]}])
@pytest.mark.parametrize("values", [{}, {"trackConfig": None}, {"trackConfig": {"enabled": True}}])
def test_only_tracking_lets_the_controller_read_and_write_secrets(scope, values):
    objects, is_on = render(**scope, **values), bool(values.get("trackConfig"))
    roles = [o for o in objects if o["kind"].endswith("Role") and "controller" in o["metadata"]["name"]]
    verbs = {
        verb for role in roles for r in role["rules"] if "secrets" in r["resources"] for verb in r["verbs"]
    }
    assert ("create" in verbs, verbs == {"list"}) == (is_on, not is_on)
    assert settings_of(objects, "rollkeeper-controller").track_config is is_on


def test_a_further_release_has_nothing_cluster_wide():
    objects = render(namespaces=["shop"], crds={"enabled": False}, userRoles={"enabled": False})
    assert [obj["kind"] for obj in objects if "namespace" not in obj["metadata"]] == []


def test_each_shard_has_its_own_lease_and_webhook_service():
    objects = render(shards=SHARDS)
    for shard in SHARDS:
        name = shard["name"]
        settings = settings_of(objects, f"rollkeeper-controller-{name}")
        assert (settings.shard_selector, settings.lease_name) == (shard["selector"], f"rollkeeper-{name}")
        selector = named(objects, "Service")[f"rollkeeper-webhook-{name}"]["spec"]["selector"]
        chosen = [
            found
            for found, deployment in named(objects, "Deployment").items()
            if selector.items() <= deployment["spec"]["template"]["metadata"]["labels"].items()
        ]
        assert chosen == [f"rollkeeper-controller-{name}"]


def test_monitoring_and_network_policies_are_optional():
    assert not {"ServiceMonitor", "NetworkPolicy"} & {obj["kind"] for obj in render()}
    peers = [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]
    objects = render(serviceMonitor={"enabled": True}, networkPolicy={"enabled": True, "metricsFrom": peers})
    monitor = named(objects, "ServiceMonitor")["rollkeeper"]["spec"]
    scraped = [
        name
        for name, service in named(objects, "Service").items()
        if monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        and service["spec"]["ports"][0]["name"] == monitor["endpoints"][0]["port"]
    ]
    assert scraped == ["rollkeeper-controller-metrics", "rollkeeper-gateway-metrics"]
    assert named(objects, "NetworkPolicy")["rollkeeper-controller"]["spec"]["ingress"] == [
        {"ports": [{"port": "metrics"}], "from": peers},
        {"ports": [{"port": "webhook"}]},
    ]


def test_alerts_and_dashboard_are_their_sources():
    objects = render(prometheusRule={"enabled": True}, dashboard={"enabled": True})
    alerts, dashboard = (
        (DEPLOY / "monitoring" / name).read_text() for name in ("alerts.yaml", "dashboard.json")
    )
    assert named(objects, "PrometheusRule")["rollkeeper"]["spec"] == yaml.safe_load(alerts)
    assert named(objects, "ConfigMap")["rollkeeper-dashboard"]["data"] == {"rollkeeper.json": dashboard}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        pytest.param({"controller": {"flags": {"regsitry": "x"}}}, "regsitry", id="misspelt flag"),
        pytest.param({"controller": {"flags": {"workers": 0}}}, "workers", id="below the minimum"),
        pytest.param({"namespaces": ["Shop"]}, "namespaces", id="not a namespace name"),
        pytest.param(
            {"namespaces": ["shop"], "projects": {"enabled": True}}, "need the gateway", id="no gateway"
        ),
        pytest.param({"routes": {"enabled": True}}, "set routes.domain", id="no domain"),
        pytest.param({"routes": ROUTES | {"domain": "*.example.com"}}, "domain", id="not a domain"),
        pytest.param({"routes": ROUTES | {"gateway": "public"}}, "gateway", id="Gateway without a namespace"),
        pytest.param({"routes": ROUTES, "namespaces": ["shop"]}, "every namespace", id="Routes in a scope"),
        pytest.param({"shards": [{"name": "eu"}]}, "selector", id="shard without a selector"),
        pytest.param({"shards": SHARDS[:1] * 2}, "two shards are named eu", id="repeated shard"),
        pytest.param({"shards": SHARDS, "namespaces": ["shop"]}, "set only one", id="both scopes"),
    ],
)
def test_bad_values_are_refused(values, message):
    result = _template(json.dumps(values), CHART)
    assert result.returncode != 0
    assert message in result.stderr


@pytest.mark.parametrize(
    ("version", "taken"),
    [
        ("1.28.9", False),
        ("1.29.0-gke.1", True),
        ("1.29.4-eks-abc", True),
        ("1.34.3+k3s1", True),
        ("1.40.0", True),
    ],
)
def test_the_chart_takes_providers_versions_from_the_oldest_that_is_tested(version, taken):
    argv = [programs.install(programs.HELM) / "helm", "template", CHART, f"--kube-version={version}"]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert (result.returncode == 0, "kubeVersion" in result.stderr) == (taken, not taken)
