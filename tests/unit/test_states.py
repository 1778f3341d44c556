"""States, causes, and the metrics that are worked out from them at a scrape."""

import json

import msgspec
import pytest

from apis import names, reasons
from apis.core import Pod, Revision
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import format_time
from controller.kube.store import Store
from controller.rollouts import collector, metrics, states
from strategies import diagnosis
from strategies.scene import Scene
from triggers import tags

OPENSHIFT = "openshift_apps_deploymentconfigs_"
TAG = tags.TagRef("shop", "web", "latest")


def diagnosed(*statuses, container=None):
    """What a rollout says of pods with these statuses."""
    pods = [msgspec.convert({"status": status}, Pod) for status in statuses]
    template = {"spec": {"containers": [{"name": "app", "image": "app:1", **(container or {})}]}}
    scene = Scene(1e9, 1, (), answers={diagnosis.PodWarning("", ""): ""})
    return diagnosis.diagnose(scene, pods, template).text


def in_state(**state):
    return {"containerStatuses": [{"name": "app", "state": state}]}


CRASHED = in_state(terminated={"exitCode": 1})
UNPULLED = in_state(waiting={"reason": "ErrImagePull"})
MESSAGES = {
    "pull": (diagnosed(UNPULLED), "image_pull"),
    "crash": (diagnosed(CRASHED), "crash_loop"),
    "the largest group": (diagnosed(CRASHED, UNPULLED, UNPULLED), "image_pull"),
    "memory": (diagnosed(in_state(terminated={"reason": "OOMKilled"})), "out_of_memory"),
    "unready": (diagnosed(in_state(running={})), "not_ready"),
    "probes": (
        diagnosed(in_state(running={}), container={"readinessProbe": {}, "startupProbe": {}}),
        "not_ready",
    ),
    "no node": (diagnosed({"conditions": [{"type": "PodScheduled", "status": "False"}]}), "unschedulable"),
    "no secret": (diagnosed(in_state(waiting={"reason": "CreateContainerConfigError"})), "container_setup"),
    "no stream": (tags.resolve(TAG, None).why_not, "no_image"),
    "empty tag": (tags.resolve(TAG, ImageStream()).why_not, "no_image"),
    "no access": (tags.denied(TAG, "blog", "default").why_not, "image_access"),
    "quota": ("2 of 2 pods: cannot be created, exceeded quota", "refused"),
    "a hook's output": ("the pre hook failed: pod x failed, last output: it cannot be created", "hook"),
    "a hook that crashes": ("waiting for the pre hook (pod web-1-hook-pre): CrashLoopBackOff", "hook"),
    "a hook that runs": ("waiting for the pre hook (pod web-1-hook-pre)", "other"),
    "a check": ("check error-rate failed 2 times: 0.4 is above 0.01", "check"),
    "pods that start": ("0 of 2 new pods are available", "other"),
}


@pytest.mark.parametrize(("message", "cause"), MESSAGES.values(), ids=MESSAGES)
def test_the_cause_of_a_message(message, cause):
    assert states.cause_of(message) == cause


class Scraped:
    def __init__(self):
        self.configs, self.revisions, self.leading, self._version = Store(), Store(), True, 0
        self._collector = collector.StateCollector(self.configs, self.revisions, lambda: self.leading)

    def _put(self, store, view, name, meta, **fields):
        self._version += 1
        meta = {"namespace": "shop", "name": name, "resourceVersion": str(self._version), **meta}
        store.put(msgspec.json.decode(json.dumps({"metadata": meta, **fields}), type=view))

    def dc(self, name, reason="", status="True", message="", **spec):
        conditions = [{"type": "Progressing", "status": status, "reason": reason, "message": message}]
        self._put(self.configs, StoredConfig, name, {}, spec=spec, status={"conditions": conditions})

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
    scraped.dc("web", reasons.UPDATED, replicas=4)
    metrics.note_stuck(("shop", "web"), diagnosed(CRASHED))
    assert scraped["rollkeeper_deploymentconfigs"] == {"complete": 1, "stuck": 1}
    assert scraped["rollkeeper_stuck_deploymentconfigs"] == {"crash_loop": 1}
    assert scraped["rollkeeper_deploymentconfig_state"] == {"web stuck crash_loop": 1}
    assert scraped["rollkeeper_rollout_replicas"] == {"web desired": 4}
    scraped.configs.evict("shop")
    assert scraped["rollkeeper_deploymentconfigs"] == metrics.STUCK == {}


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
