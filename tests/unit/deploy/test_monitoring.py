"""The dashboard, the alert rules and their manual agree with each other and with the code."""

import importlib
import re
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from apis.causes import Cause
from apis.releaseholds import HoldReason
from controller.kube.store import Store
from controller.notifications.collector import NotifierCollector
from controller.releases.collector import HoldCollector
from controller.rollouts.collector import StateCollector
from controller.routes.collector import RouteCollector
from controller.summary.standing import StateLabel
from tests.e2e.harness import require

ROOT = Path(__file__).resolve().parents[3]
ALERTS = ROOT / "deploy" / "monitoring" / "alerts.yaml"
DASHBOARD = ROOT / "deploy" / "monitoring" / "dashboard.json"
MANUAL = (ROOT / "docs" / "monitoring.md").read_text()
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
METRIC = r"\b(?:rollkeeper|openshift_apps)_\w+"

DC = 'namespace="shop", name="web"'
ACTIVE = "openshift_apps_deploymentconfigs_active_rollouts_duration_seconds"
LEADER, STANDBY = (f'rollkeeper_leader{{lease="rollkeeper", instance="{name}"}}' for name in "ab")
OTHER_TEAM = 'rollkeeper_leader{lease="rollkeeper", lease_namespace="team", instance="d"}'
QUICK_WAITS = 'rollkeeper_queue_wait_seconds_bucket{queue="rollouts", le="5"}'
CONTACT = 'rollkeeper_watch_last_contact_timestamp_seconds{resource="pods", instance="a"}'
AVAILABLE = 'rollkeeper_gateway_apiservice_available{group="apps.openshift.io"}'
EXPIRY = "rollkeeper_gateway_certificate_expiry_timestamp_seconds"
PENDING_ROUTES = 'rollkeeper_routes{state="pending"}'
HELD_UNTIL = "rollkeeper_release_held_until_seconds"
OLDEST = f"rollkeeper_notifier_oldest_pending_seconds{{{DC}}}"
DROPPED = 'rollkeeper_notifications_total{result="dropped"}'
ZERO, ONE, FEW, MANY = "0x45", "1x45", "0+1x45", "0+100x45"

# One sample a minute. A healthy installation has a few errors, and DCs that were in trouble for a moment.
HEALTHY = {
    LEADER: ONE,
    STANDBY: ZERO,
    OTHER_TEAM: ONE,
    f'rollkeeper_deploymentconfig_state{{{DC}, state="rolling"}}': ONE,
    'rollkeeper_deploymentconfig_state{namespace="shop", name="api", state="stuck"}': "_x38 1x6",
    f'{ACTIVE}{{{DC}, phase="running"}}': "0+60x45",
    'rollkeeper_route_refused{namespace="shop", name="api", reason="NoListener"}': "_x30 1x14",
    PENDING_ROUTES: " ".join(["1x8 0"] * 5),
    'rollkeeper_routes{state="admitted"}': ONE,
    'rollkeeper_deploymentconfigs{state="held"}': ONE,
    f'{HELD_UNTIL}{{name="frozen", reason="Frozen"}}': ZERO,
    f'{HELD_UNTIL}{{name="young", reason="ImageTooNew"}}': "9000x45",
    f'{HELD_UNTIL}{{name="signed-soon", reason="NotSigned"}}': "_x25 0x19",
    "rollkeeper_invalid_release_rules": "0x37 1x7",
    OLDEST: "_x30 0+60x14",
    DROPPED: ZERO,
    'rollkeeper_notifications_total{result="failed"}': FEW,
    f'rollkeeper_notifier_failing{{{DC}, reason="RateLimited"}}': ONE,
    QUICK_WAITS: MANY,
    'rollkeeper_queue_wait_seconds_bucket{queue="rollouts", le="30"}': MANY,
    'rollkeeper_queue_wait_seconds_bucket{queue="rollouts", le="+Inf"}': MANY,
    'rollkeeper_reconciles_total{queue="rollouts", result="retry"}': FEW,
    'rollkeeper_api_requests_total{code="200"}': MANY,
    'rollkeeper_api_requests_total{code="409"}': MANY,
    'rollkeeper_api_requests_total{code="500"}': FEW,
    'rollkeeper_api_requests_total{instance="one-full-quota", code="403"}': FEW,
    CONTACT: "0+60x45",
    'rollkeeper_registry_requests_total{registry="cluster", code="404"}': MANY,
    'rollkeeper_registry_requests_total{registry="cluster", code="error"}': FEW,
    'rollkeeper_webhook_requests_total{sender="harbor", result="ignored"}': FEW,
    'rollkeeper_webhook_requests_total{sender="unknown", result="invalid"}': MANY,
    AVAILABLE: ONE,
    'rollkeeper_gateway_requests_total{code="404"}': MANY,
    EXPIRY: "9000000x45",
}


def in_state(state):
    return {f'rollkeeper_deploymentconfig_state{{{DC}, state="{state}", cause="other"}}': ONE}


FAULTS = [
    ("RolloutStuck", in_state("stuck")),
    ("RolloutFailed", in_state("failed")),
    ("RolloutDeferred", in_state("deferred")),
    ("ConfigInvalid", in_state("invalid")),
    ("RolloutSlow", {f'{ACTIVE}{{{DC}, phase="running"}}': "3000+60x45"}),
    ("ReleaseRuleInvalid", {"rollkeeper_invalid_release_rules": ONE}),
    ("ImageUnsigned", {f'{HELD_UNTIL}{{{DC}, reason="NotSigned"}}': ZERO}),
    (
        "ImageUnsigned",
        {
            f'{HELD_UNTIL}{{{DC}, reason="NotSigned"}}': "0x20 stale 0x23",
            f'{HELD_UNTIL}{{{DC}, reason="CheckingSignature"}}': "_x21 0 stale",
        },
    ),
    ("NotificationsUndelivered", {OLDEST: "0+60x45"}),
    ("NotificationsDropped", {DROPPED: "0x20 1x24"}),
    ("NotifierUnusable", {f'rollkeeper_notifier_failing{{{DC}, reason="BadSecret"}}': ONE}),
    ("RouteRefused", {f'rollkeeper_route_refused{{{DC}, reason="HostAlreadyClaimed"}}': ONE}),
    ("RoutesPending", {PENDING_ROUTES: ONE}),
    ("Absent", {LEADER: "1x10 stale", STANDBY: "0x10 stale", OTHER_TEAM: "1x10 stale"}),
    ("NoLeader", {LEADER: ZERO}),
    ("NoLeader", {'rollkeeper_leader{lease="a-shard", instance="c"}': "1x10 stale"}),
    ("NoLeader", {OTHER_TEAM: "1x10 stale"}),
    ("SeveralLeaders", {STANDBY: ONE}),
    ("QueueSlow", {QUICK_WAITS: FEW}),
    ("ReconcileErrors", {'rollkeeper_reconciles_total{queue="rollouts", result="error"}': FEW}),
    ("ApiErrors", {'rollkeeper_api_requests_total{code="error"}': MANY}),
    (
        "ApiErrors",
        {
            'rollkeeper_api_requests_total{instance="quiet", code="403"}': "0+10x45",
            'rollkeeper_api_requests_total{instance="quiet", code="200", resource="leases"}': MANY,
        },
    ),
    ("WatchSilent", {CONTACT: "60x45"}),
    ("RegistryErrors", {'rollkeeper_registry_requests_total{registry="cluster", code="429"}': MANY}),
    ("WebhooksRefused", {'rollkeeper_webhook_requests_total{sender="harbor", result="unauthorized"}': MANY}),
    ("GatewayUnavailable", {AVAILABLE: ZERO}),
    (
        "GatewayUnavailable",
        {AVAILABLE: "1x10 stale", 'aggregator_unavailable_apiservice{name="v1.apps.openshift.io"}': ONE},
    ),
    ("GatewayAbsent", {AVAILABLE: "1x10 stale"}),
    ("GatewayErrors", {'rollkeeper_gateway_requests_total{code="503"}': MANY}),
    ("GatewayCertificateExpiring", {EXPIRY: "86400x45"}),
]


def scenario(name, series, firing):
    expected = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in firing]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "name": name,
        "interval": "1m",
        "input_series": [{"series": key, "values": values} for key, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "40m", "exp_samples": expected}],
    }


def test_each_fault_fires_its_own_alert_and_health_fires_none(tmp_path):
    require(shutil.which("promtool"), "promtool")
    assert {f"Rollkeeper{name}" for name, _ in FAULTS} == {rule["alert"] for rule in RULES}
    tests = [scenario("healthy", HEALTHY, [])]
    tests += [scenario(name, HEALTHY | fault, [f"Rollkeeper{name}"]) for name, fault in FAULTS]
    file = tmp_path / "tests.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests}))
    result = subprocess.run(["promtool", "test", "rules", file], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_has_a_runbook_entry():
    assert re.findall(r"^### (Rollkeeper\w+)$", MANUAL, re.MULTILINE) == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{rule['alert'].lower()}"


def test_the_dashboard_is_what_its_generator_writes():
    generated = runpy.run_path(str(ROOT / "hack" / "generate_dashboard.py"))["render"]()
    assert generated == DASHBOARD.read_text(), "run hack/generate_dashboard.py"


@pytest.fixture(scope="module")
def labels_by_metric():
    found = {}
    for file in (ROOT / "controller").rglob("metrics.py"):
        module = importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
        for metric in vars(module).values():
            if isinstance(metric, MetricWrapperBase):
                (family,) = metric.describe()
                found[family.name + "_total" * (family.type == "counter")] = list(metric._labelnames)
    for collector in (
        StateCollector(Store(), Store(), lambda: True),
        NotifierCollector(list, lambda: True),
        RouteCollector(Store(), lambda: True),
        HoldCollector(SimpleNamespace(rules=(), home_rules=()), lambda: True),
    ):
        found |= {family.name: list(family._labelnames) for family in collector.collect()}
    return found


def test_the_manual_lists_every_metric_with_its_labels(labels_by_metric):
    rows = re.findall(rf"^\| `({METRIC})` \|([^|]*)\|", MANUAL, re.MULTILINE)
    assert {name: re.findall(r"\w+", labels) for name, labels in rows} == labels_by_metric


def test_the_manual_lists_every_state_and_cause():
    assert [word for word in (*StateLabel, *Cause, *HoldReason) if f"`{word}`" not in MANUAL] == []


@pytest.mark.parametrize("file", [ALERTS, DASHBOARD], ids=["alerts", "dashboard"])
def test_queries_name_only_metrics_that_exist(file, labels_by_metric):
    used = {name.removesuffix("_bucket") for name in re.findall(METRIC, file.read_text())}
    assert used and used <= labels_by_metric.keys()
