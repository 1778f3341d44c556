"""The metrics that are worked out at a scrape."""

import json

import msgspec
import pytest

from apis import names, reasons
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from apis.meta import format_time
from controller.kube.store import Store
from controller.rollouts import collector, metrics

OPENSHIFT = "openshift_apps_deploymentconfigs_"


class Scraped:
    def __init__(self):
        self.configs, self.revisions, self.leading, self._version = Store(), Store(), True, 0
        self._collector = collector.StateCollector(self.configs, self.revisions, lambda: self.leading)

    def _put(self, store, view, name, meta, **fields):
        self._version += 1
        meta = {"namespace": "shop", "name": name, "resourceVersion": str(self._version), **meta}
        store.put(msgspec.json.decode(json.dumps({"metadata": meta, **fields}), type=view))

    def dc(self, name, reason="", status="True", message="", rollout=None, holds=(), **spec):
        conditions = [{"type": "Progressing", "status": status, "reason": reason, "message": message}]
        self._put(
            self.configs,
            StoredConfig,
            name,
            {},
            spec=spec,
            status={"conditions": conditions, "rollout": rollout, "releaseHolds": holds},
        )

    def rcs(self, name, *phases):
        for version, phase in enumerate(phases, 1):
            notes = {names.VERSION: str(version), names.PHASE: phase.replace("Cancelled", "Failed")}
            meta = {
                "labels": {names.CONFIG_NAME: name},
                "annotations": notes | {names.CANCELLED: str(phase == "Cancelled")},
                "creationTimestamp": format_time(1000 * version),
            }
            self._put(self.revisions, Revision, f"{name}-{version}", meta)

    def __getitem__(self, metric):
        """The samples that are not 0, by their labels' values without the namespace."""
        samples = (s for family in self._collector.collect() if family.name == metric for s in family.samples)
        return {
            " ".join(s.labels.values()).removeprefix("shop ").strip(): s.value for s in samples if s.value
        }


@pytest.fixture
def scraped(monkeypatch):
    monkeypatch.setattr(metrics, "STUCK", {})
    return Scraped()


STATES = {
    "new": ({}, "idle"),
    "starting": ({"reason": reasons.PENDING, "status": "Unknown"}, "rolling"),
    "paused mid-rollout": ({"reason": reasons.UPDATED, "paused": True}, "rolling"),
    "paused at rest": ({"reason": reasons.COMPLETE, "paused": True}, "paused"),
    "complete": ({"reason": reasons.COMPLETE}, "complete"),
    "frozen with nothing due": ({"reason": reasons.COMPLETE, "holds": [{"reason": "Frozen"}]}, "complete"),
    "frozen with an edit due": ({"reason": reasons.HELD, "status": "Unknown"}, "held"),
    "an image waits": ({"reason": reasons.COMPLETE, "holds": [{"tag": "t", "automatic": True}]}, "held"),
    "failed": ({"reason": reasons.FAILED, "status": "False"}, "failed"),
    "cancelled": ({"reason": reasons.CANCELLED, "status": "False"}, "cancelled"),
    "no RC": ({"reason": reasons.CREATE_ERROR, "status": "False"}, "stuck"),
    "no image": ({"reason": reasons.WAITING_FOR_IMAGE, "status": "Unknown"}, "deferred"),
    "unusable policy": ({"reason": reasons.INVALID_POLICY, "status": "False"}, "invalid"),
    "unreadable spec": ({"reason": reasons.INVALID, "status": "False", "strategy": 7}, "invalid"),
}


@pytest.mark.parametrize(("fields", "state"), STATES.values(), ids=STATES)
def test_a_dc_is_counted_in_one_state(scraped, fields, state):
    scraped.dc("web", reasons.CREATED)
    scraped.dc("web", **fields)
    assert scraped["rollkeeper_deploymentconfigs"] == {state: 1}


def test_a_stuck_rollout_is_named_with_its_cause_until_it_leaves_the_cache(scraped):
    scraped.dc("fine", reasons.COMPLETE)
    scraped.dc("web", reasons.UPDATED, replicas=4, rollout={"stuck": True, "cause": "crash_loop"})
    assert scraped["rollkeeper_deploymentconfigs"] == {"complete": 1, "stuck": 1}
    assert scraped["rollkeeper_stuck_deploymentconfigs"] == {"crash_loop": 1}
    assert scraped["rollkeeper_deploymentconfig_state"] == {"web stuck crash_loop": 1}
    assert scraped["rollkeeper_rollout_replicas"] == {"web desired": 4}
    scraped.configs.evict("shop")
    assert scraped["rollkeeper_deploymentconfigs"] == {}


def test_holds_are_counted_by_what_they_wait_for(scraped):
    scraped.dc("a", reasons.UPDATED, rollout={"hold": "approval"})
    scraped.dc("b", reasons.UPDATED, rollout={"hold": "time"})
    scraped.dc("c", reasons.UPDATED, message="a hook printed: waiting for approval", rollout={})
    assert scraped["rollkeeper_held_rollouts"] == {"approval": 1, "time": 1}


def test_an_embedding_program_may_still_call_a_rollout_stuck(scraped):
    scraped.dc("web", reasons.UPDATED)
    metrics.note_stuck(("shop", "web"), "1 of 1 pods: OOMKilled")
    assert scraped["rollkeeper_deploymentconfig_state"] == {"web stuck out_of_memory": 1}
    scraped.configs.evict("shop")
    assert metrics.STUCK == {}


def test_openshifts_families(scraped):
    scraped.dc("a")
    scraped.dc("b", strategy={"type": "Recreate"})
    scraped.rcs("mended", "Failed", "Complete")
    scraped.rcs("broken", "Complete", "Failed", "Failed", "Cancelled", "Running")
    scraped.rcs("", "New")
    assert scraped[f"{OPENSHIFT}strategy_total"] == {"rolling": 1, "recreate": 1}
    assert scraped[f"{OPENSHIFT}complete_rollouts_total"] == {"available": 2, "failed": 3, "cancelled": 1}
    assert scraped[f"{OPENSHIFT}last_failed_rollout_time"] == {"broken 3": 3000}
    assert list(scraped[f"{OPENSHIFT}active_rollouts_duration_seconds"]) == ["broken running 5"]
    scraped.leading = False
    assert scraped[f"{OPENSHIFT}strategy_total"] == {}


def test_series_that_name_a_dc_are_capped_but_totals_are_not(scraped, monkeypatch):
    monkeypatch.setattr(collector, "MAX_NAMED_PER_STATE", 2)
    monkeypatch.setattr(collector, "MAX_OPENSHIFT_SERIES", 1)
    for name in "dcba":
        scraped.dc(name, reasons.UPDATED)
    scraped.dc("z", reasons.FAILED, "False")
    scraped.rcs("a", "Failed", "Running")
    scraped.rcs("b", "Running", "Failed")
    assert scraped["rollkeeper_deploymentconfigs"] == {"rolling": 4, "failed": 1}
    assert list(scraped["rollkeeper_deploymentconfig_state"]) == ["a rolling", "b rolling", "z failed other"]
    assert list(scraped[f"{OPENSHIFT}active_rollouts_duration_seconds"]) == ["b running 1"]
    assert list(scraped[f"{OPENSHIFT}last_failed_rollout_time"]) == ["b 2"]
    assert list(scraped["rollkeeper_omitted_series"].values()) == [2, 1, 1]
