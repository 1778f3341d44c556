"""A real Prometheus scrapes the controller and the gateway while DCs reach each state."""

import json
import math

import urllib3

from rollkeeper.assets import deploy_dir
from tests.e2e.harness import dc, eventually, stream
from tests.e2e.harness.builders import rule
from tests.e2e.harness.prometheus import prometheus
from tests.e2e.harness.routes import route

OPENSHIFT = "openshift_apps_deploymentconfigs"


def test_every_dashboard_query_returns_data_and_trouble_raises_alerts(ns):
    files, sandbox = deploy_dir() / "monitoring", ns.sandbox
    jobs = {"controller": [sandbox.metrics_url], "gateway": [f"http://{sandbox.address('gateway-metrics')}"]}
    with prometheus(ns.cluster.directory, jobs, rule_files=[files / "alerts.yaml"]) as server:
        freeze = {"kind": "deny", "until": "2100-01-01T00:00:00Z"}
        ns.create(rule(selector={"matchLabels": {"frozen": "yes"}}, windows=[freeze]))
        eventually(lambda: ns.get("rule", "rule")["status"]["observedGeneration"])
        ns.create(dc("frozen") | {"metadata": {"name": "frozen", "labels": {"frozen": "yes"}}})
        ns.create(stream())
        ns.create(dc(tag="web:latest"))
        ns.create(dc("waiting", tag="web:never"))
        ns.create(dc("crashing", replicas=2, behavior="crash", params={"timeoutSeconds": 3600}))
        ns.create(
            dc("pulling", image=f"{sandbox.registry}/{ns.name}/missing:1", params={"timeoutSeconds": 3})
        )
        ns.create(dc("invalid", selector={"app": "another"}))
        ns.create(route("wild", host=f"a.{ns.name}.test", wildcardPolicy="Subdomain"))
        ns.wait_condition("web", "Progressing", reason="WaitingForImage")

        # A rate needs a sample from before the increase, and some series appear only with their first use.
        for version in (1, 2):
            server.wait_for(f"min(timestamp(up)) > {server.query('vector(time())')[0][1]} and sum(up) == 2")
            ns.push()
            urllib3.request("POST", sandbox.webhook_url, body=b"{}")
            ns.wait_complete("web", version)
            ns.v1.get("dc", "web")

        def by_name(expression, *labels):
            found = server.query(f'{expression}{{namespace="{ns.name}"}}')
            return {series["name"]: tuple(series.get(label) for label in labels) for series, _ in found}

        expected = {
            "waiting": ("deferred", "no_image"),
            "crashing": ("stuck", "crash_loop"),
            "pulling": ("failed", "image_pull"),
            "invalid": ("invalid", None),
        }
        eventually(lambda: by_name("rollkeeper_deploymentconfig_state", "state", "cause"), equals=expected)
        assert by_name(f"{OPENSHIFT}_active_rollouts_duration_seconds", "phase") == {"crashing": ("running",)}
        assert by_name(f"{OPENSHIFT}_last_failed_rollout_time", "latest_version") == {"pulling": ("1",)}
        assert by_name("rollkeeper_release_held_until_seconds", "reason") == {"frozen": ("Frozen",)}
        alerts = {
            "waiting": ("RollkeeperRolloutDeferred",),
            "crashing": ("RollkeeperRolloutStuck",),
            "pulling": ("RollkeeperRolloutFailed",),
            "invalid": ("RollkeeperConfigInvalid",),
            "wild": ("RollkeeperRouteRefused",),
        }
        eventually(lambda: by_name("ALERTS", "alertname"), equals=alerts)

        panels = json.loads((files / "dashboard.json").read_text())["panels"]
        queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
        assert len(queries) > 30

        def has_data(query):
            query = query.replace("$__rate_interval", "5m").replace("$namespace", ns.name)
            return any(math.isfinite(value) for _, value in server.query(query))

        eventually(lambda: [query for query in queries if not has_data(query)], "empty queries", equals=[])
        groups = server.api("rules")["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
