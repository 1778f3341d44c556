import pytest

from apis import reasons
from apis.deploymentconfig import ConfigSpec, ConfigStatus, DeploymentConfig, RolloutStatus
from apis.meta import Condition, ObjectMeta
from controller.summary.kstatus import Circumstances, verdict

COMPLETE, FAILED = ("True", reasons.COMPLETE), ("False", reasons.FAILED)
WAITING = ("Unknown", reasons.WAITING_FOR_IMAGE)


def judged(progressing, *, replicas=2, available=2, version=1, hold="", test=False, **around):
    conditions = (Condition("Progressing", *progressing, "the cause"),) if progressing else ()
    status = ConfigStatus(
        latest_version=version,
        available_replicas=available,
        conditions=conditions,
        rollout=RolloutStatus(hold=hold),
    )
    config = DeploymentConfig(ObjectMeta(name="web"), ConfigSpec(replicas=replicas, test=test), status)
    return verdict(config, status, Circumstances(**around))


CASES = {
    "complete": (COMPLETE, {}, None),
    "complete at no replicas": (COMPLETE, {"replicas": 0, "available": 0, "watched": "web-2"}, None),
    "a test config that is back at 0": (COMPLETE, {"test": True, "available": 0}, None),
    "scaled up": (COMPLETE, {"replicas": 3}, "Reconciling PodsUnavailable"),
    "just complete": (COMPLETE, {"watched": "web-2"}, "Reconciling OnProbation"),
    "rolling": (("True", reasons.UPDATED), {}, "Reconciling ReplicationControllerUpdated"),
    "at an approval": (("True", reasons.UPDATED), {"hold": "approval"}, "Reconciling AwaitingApproval"),
    "in a timed hold": (("True", reasons.UPDATED), {"hold": "time"}, "Reconciling TimedHold"),
    "no first image": (("Unknown", reasons.WAITING_FOR_IMAGE), {"version": 0}, "Reconciling WaitingForImage"),
    "paused": (("Unknown", reasons.PAUSED), {}, "Reconciling DeploymentConfigPaused"),
    "no trigger": (None, {"version": 0, "available": 0}, "Reconciling NotRolledOut"),
    "no trigger and no replicas": (None, {"version": 0, "replicas": 0}, None),
    "failed": (FAILED, {}, "Stalled ProgressDeadlineExceeded"),
    "cancelled": (("False", reasons.CANCELLED), {}, "Stalled RolloutCancelled"),
    "invalid": (("False", reasons.INVALID), {"importing": "x"}, "Stalled InvalidConfig"),
    "RC refused": (("False", reasons.CREATE_ERROR), {}, "Stalled ReplicationControllerCreateError"),
    "failed, with the template put back": (FAILED, {"taken_back": True}, None),
    "failed, with a new image on its way": (FAILED, {"importing": "x"}, "Reconciling ImportingImage"),
    "a first image that is missing": (
        WAITING,
        {"version": 0, "not_imported": "x"},
        "Reconciling WaitingForImage",
    ),
    "a later image that is missing": (WAITING, {"not_imported": "x"}, "Stalled ImportFailed"),
    "its source corrected": (WAITING, {"not_imported": "x", "importing": "x"}, "Reconciling WaitingForImage"),
    "a registry that is busy": (COMPLETE, {"import_fault": "x"}, "Reconciling ImportingImage"),
    "complete with the earlier image": (COMPLETE, {"not_imported": "x"}, "Stalled ImportFailed"),
}


@pytest.mark.parametrize(("progressing", "facts", "expected"), CASES.values(), ids=CASES)
def test_verdict(progressing, facts, expected):
    found = judged(progressing, **facts)
    assert (found and f"{found.type} {found.reason}") == expected


def test_a_failure_carries_its_cause():
    assert judged(FAILED) == Condition("Stalled", "True", reasons.FAILED, "the cause")
