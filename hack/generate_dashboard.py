"""Writes deploy/monitoring/dashboard.json with Grafana's foundation SDK.

To add a panel, add a line to ROWS and run `python hack/generate_dashboard.py`. The widths of a line of panels
add up to 24.
"""

import itertools
import json
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FILE = Path(__file__).resolve().parent.parent / "deploy" / "monitoring" / "dashboard.json"
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = 'namespace=~"$namespace"'


def query(expression: str, ref: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).ref_id(ref).datasource(SOURCE)


def number(title: str, expression: str, *, alarm: str = "", width: int = 4) -> stat.Panel:
    """One figure. It takes the colour `alarm` from 1 up."""
    steps = [model.Threshold(None, "text"), *([model.Threshold(1, alarm)] if alarm else [])]
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    panel = stat.Panel().title(title).span(width).height(4).thresholds(thresholds)
    return panel.graph_mode(common.BigValueGraphMode.NONE).with_target(query(expression).instant())


def graph(title: str, unit: str, lines: dict[str, str], *, width: int = 8) -> timeseries.Panel:
    """`lines` maps a legend to its query."""
    panel = timeseries.Panel().title(title).unit(unit).min(0).span(width).height(8).fill_opacity(10)
    for ref, (legend, expression) in zip("ABCDEFGH", lines.items(), strict=False):
        panel.with_target(query(expression, ref).legend_format(legend).range())
    return panel


def listing(title: str, columns: dict[str, str], *, units: dict[str, str] | None = None) -> table.Panel:
    """A row for each set of labels. `columns` maps a heading to its query; the heading "" is hidden."""
    panel = table.Panel().title(title).span(12).height(8).no_value("None")
    renamed = {}
    for ref, (heading, expression) in zip("ABCDEFGH", columns.items(), strict=False):
        panel.with_target(query(expression, ref).format(PromQueryFormat.TABLE).instant())
        renamed[f"Value #{ref}" if len(columns) > 1 else "Value"] = heading
    for heading, unit in (units or {}).items():
        panel.override_by_name(heading, [model.DynamicConfigValue("unit", unit)])
    hidden = {"Time": True} | {name: True for name, heading in renamed.items() if not heading}
    layout = {"excludeByName": hidden, "renameByName": renamed}
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    return panel.with_transformation(model.DataTransformerConfig("organize", options=layout))


def rate(counter: str, by: str) -> str:
    return f"sum by ({by}) (rate(rollkeeper_{counter}_total[$__rate_interval]))"


def quantile(q: float, histogram: str, by: str = "", where: str = "") -> str:
    buckets = f"rate(rollkeeper_{histogram}_seconds_bucket{where}[$__rate_interval])"
    return f"histogram_quantile({q}, sum by ({by}{by and ', '}le) ({buckets}))"


def spread(histogram: str, where: str = "") -> dict[str, str]:
    return {f"p{round(q * 100)}": quantile(q, histogram, where=where) for q in (0.5, 0.9, 0.99)}


def of_leaders(gauge: str, by: str) -> str:
    """A standby holds the same objects, and every key waits in its queue."""
    return f"sum by ({by}) (rollkeeper_{gauge} and on (job, instance) rollkeeper_leader == 1)"


def count(state: str) -> str:
    return f'sum(rollkeeper_deploymentconfigs{{state="{state}"}})'


def pods(which: str) -> str:
    return f'max by (namespace, name) (rollkeeper_rollout_replicas{{count="{which}", {CHOSEN}}})'


ACTIVE = "openshift_apps_deploymentconfigs_active_rollouts_duration_seconds"
AGE = f"max by (namespace, name) ({ACTIVE}{{{CHOSEN}}})"
NOT_ROLLING = f'rollkeeper_deploymentconfig_state{{state!="rolling", {CHOSEN}}}'
TROUBLE = f"max by (namespace, name, state, cause) ({NOT_ROLLING})"
REFUSED = f"max by (namespace, name, reason) (rollkeeper_route_refused{{{CHOSEN}}})"
HELD_UNTIL = "rollkeeper_release_held_until_seconds"
# Grafana wants milliseconds. A hold with no known end has a row, and an empty cell.
HELD = f"max by (namespace, kind, name, reason, rule) ({HELD_UNTIL}{{{CHOSEN}}})"
NAMED = f'{{__name__=~"rollkeeper_deploymentconfig_state|rollkeeper_route_refused|{HELD_UNTIL}"}}'
FINISHED = "sum by (outcome, strategy) (increase(rollkeeper_rollouts_total[$__rate_interval])) > 0"
LEADERLESS = "sum(1 - max by (lease_namespace, lease) (rollkeeper_leader))"
SILENCE = "max by (resource) (time() - rollkeeper_watch_last_contact_timestamp_seconds)"
MEMORY = "process_resident_memory_bytes and on (job, instance) rollkeeper_leader"
CPU = "rate(process_cpu_seconds_total[$__rate_interval]) and on (job, instance) rollkeeper_leader"

ROWS: dict[str, list[Any]] = {
    "What is rolling, and what is stuck": [
        number("Rolling", count("rolling"), alarm="blue"),
        number("Stuck", count("stuck"), alarm="red"),
        number("Failed", count("failed"), alarm="red"),
        number("Waiting for an image", count("deferred"), alarm="orange"),
        number("Invalid", count("invalid"), alarm="orange"),
        number("Paused", count("paused")),
        listing(
            "Rollouts under way",
            {
                "Age": AGE,
                "Desired": pods("desired"),
                "Updated": pods("updated"),
                "Available": pods("available"),
            },
            units={"Age": "s"},
        ),
        listing("In trouble, and why", {"": TROUBLE}),
        graph("DCs by state", "short", {"{{state}}": "sum by (state) (rollkeeper_deploymentconfigs)"}),
        graph(
            "Stuck by cause",
            "short",
            {"{{cause}}": "sum by (cause) (rollkeeper_stuck_deploymentconfigs) > 0"},
        ),
        graph("Finished rollouts", "short", {"{{outcome}} {{strategy}}": FINISHED}),
    ],
    "Canaries and cut-overs": [
        graph(
            "Rollouts on hold",
            "short",
            {"for {{waiting_for}}": "sum by (waiting_for) (rollkeeper_held_rollouts)"},
        ),
        graph("Metric checks", "ops", {"{{result}}": rate("checks", "result")}),
        graph(
            "Holds and Service switches",
            "ops",
            {"holds {{event}}": rate("gates", "event"), "switches": rate("service_switches", "job")},
        ),
    ],
    "Release rules": [
        graph(
            "Held releases by reason",
            "short",
            {"{{reason}}": "sum by (reason) (rollkeeper_held_releases) > 0"},
            width=6,
        ),
        # Every shard counts the rules of the controller's namespace.
        graph("Invalid rules", "short", {"rules": "max(rollkeeper_invalid_release_rules)"}, width=6),
        listing(
            "What waits, and until when",
            {"": HELD, "Until": f"1000 * ({HELD} > 0)"},
            units={"Until": "dateTimeAsIso"},
        ),
    ],
    "Probation and rehearsals": [
        graph("Revisions on probation", "short", {"revisions": "sum(rollkeeper_revisions_on_probation)"}),
        graph("Probations", "ops", {"{{event}}": rate("probations", "event")}),
        graph("Rehearsals", "ops", {"rehearsals": rate("rehearsals", "job")}),
    ],
    "How fast": [
        graph("Duration of complete rollouts", "s", spread("rollout_duration", '{outcome="complete"}')),
        graph("From a tag's move to its rollout", "s", spread("push_to_rollout")),
        graph("Rollouts by trigger", "ops", {"{{cause}}": rate("rollouts", "cause")}),
    ],
    # One leader reports every Route, so `max` is right even while two shards serve them by mistake.
    "Routes": [
        graph("Routes by state", "short", {"{{state}}": "max by (state) (rollkeeper_routes)"}, width=6),
        graph(
            "Refused by reason",
            "short",
            {"{{reason}}": "max by (reason) (rollkeeper_refused_routes) > 0"},
            width=6,
        ),
        listing("Refused Routes", {"": REFUSED}),
    ],
    "Controller": [
        number("Leaders", "sum(rollkeeper_leader)", alarm="green", width=6),
        number("Replicas", "count(rollkeeper_leader)", width=6),
        number("Leases with no leader", LEADERLESS, alarm="red", width=6),
        number("Series left out", "sum(rollkeeper_omitted_series)", alarm="orange", width=6),
        graph("Queue depth", "short", {"{{queue}}": of_leaders("queue_depth", "queue")}),
        graph(
            "Queue wait and reconcile time, p99",
            "s",
            {
                "{{queue}} wait": quantile(0.99, "queue_wait", "queue"),
                "{{queue}} reconcile": quantile(0.99, "reconcile_duration", "queue"),
            },
        ),
        graph("Reconciles", "ops", {"{{queue}} {{result}}": rate("reconciles", "queue, result")}),
        graph("API requests", "reqps", {"{{code}}": rate("api_requests", "code")}),
        graph("API latency, p99", "s", {"{{method}}": quantile(0.99, "api_request_duration", "method")}),
        graph("Write conflicts", "ops", {"{{resource}}": rate("conflicts", "resource")}),
        graph("Time since a watch last heard", "s", {"{{resource}}": SILENCE}),
        graph("Broken watches", "ops", {"{{reason}}": rate("watch_restarts", "reason")}),
        graph("Cached objects", "short", {"{{resource}}": of_leaders("cached_objects", "resource")}),
        graph("Memory", "bytes", {"{{instance}}": MEMORY}, width=12),
        graph("CPU cores", "short", {"{{instance}}": CPU}, width=12),
    ],
    "Registries and webhooks": [
        graph(
            "Registry requests",
            "reqps",
            {"{{registry}} {{code}}": rate("registry_requests", "registry, code")},
            width=6,
        ),
        graph(
            "Registry latency, p99",
            "s",
            {"{{registry}}": quantile(0.99, "registry_request_duration", "registry")},
            width=6,
        ),
        graph("Image look-ups", "ops", {"{{result}}": rate("image_lookups", "result")}, width=6),
        graph(
            "Webhooks",
            "reqps",
            {"{{sender}} {{result}}": rate("webhook_requests", "sender, result")},
            width=6,
        ),
    ],
    "Gateway": [
        graph("Gateway requests", "reqps", {"{{code}}": rate("gateway_requests", "code")}, width=6),
        graph(
            "Gateway latency, p99",
            "s",
            {"{{verb}}": quantile(0.99, "gateway_request_duration", "verb")},
            width=6,
        ),
        graph(
            "APIServices available",
            "short",
            {"{{group}}": "max by (group) (rollkeeper_gateway_apiservice_available)"},
            width=6,
        ),
        graph(
            "Certificate valid for",
            "s",
            {"soonest": "min(rollkeeper_gateway_certificate_expiry_timestamp_seconds) - time()"},
            width=6,
        ),
    ],
}


def render() -> str:
    namespaces = (
        dashboard.QueryVariable("namespace")
        .label("Namespace of the tables")
        .datasource(SOURCE)
        .query(f"label_values({NAMED}, namespace)")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
    )
    board = (
        dashboard.Dashboard("Rollkeeper")
        .uid("rollkeeper")
        .tags(["rollkeeper"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(namespaces)
    )
    ids = itertools.count(1)
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)).datasource(SOURCE))
    return json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


if __name__ == "__main__":
    FILE.write_text(render())
