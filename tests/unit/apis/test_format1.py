"""Sentences as format 1 stored them. They are samples: never reword one."""

import pytest

from apis import format1, reasons
from apis.deploymentconfig import ConfigStatus, RolloutStatus
from apis.meta import Condition

SENTENCES = {
    "1 of 1 pods: ImagePullBackOff, cannot pull app:1": "image_pull",
    "1 of 1 pods: CrashLoopBackOff, exit code 1": "crash_loop",
    "2 of 3 pods: ImagePullBackOff, cannot pull app:1; 1 of 3 pods: CrashLoopBackOff": "image_pull",
    "1 of 1 pods: OOMKilled, exit code 137; raise the memory limit": "out_of_memory",
    "1 of 1 pods: not ready": "not_ready",
    "1 of 1 pods: startup or readiness probe failing": "not_ready",
    "1 of 1 pods: Unschedulable": "unschedulable",
    "1 of 1 pods: CreateContainerConfigError": "container_setup",
    "there is no ImageStream web; create it, or push an image to it": "no_image",
    "the tag has no image yet; push or tag one": "no_image",
    "service account blog/default may not read it": "image_access",
    "2 of 2 pods: cannot be created, exceeded quota": "refused",
    "the pre hook failed: pod x failed, last output: it cannot be created": "hook",
    "waiting for the pre hook (pod web-1-hook-pre): CrashLoopBackOff": "hook",
    "waiting for the pre hook (pod web-1-hook-pre)": "other",
    "namespace shop has no service account deployer": "deployer",
    "check error-rate failed 2 times: 0.4 is above 0.01": "check",
    "0 of 2 new pods are available": "other",
}


@pytest.mark.parametrize(("sentence", "cause"), SENTENCES.items())
def test_the_cause_of_a_sentence(sentence, cause):
    assert format1.cause(sentence) == cause


DETAILS = {
    "1 of 1 pods: ContainerCreating": (None, False, ""),
    "1 of 1 pods: ContainerCreating (no volume)": ("container_setup", True, ""),
    "1 of 1 pods: init container db still running": (None, False, ""),
    "1 of 1 pods: init container db still running after 60s": ("init_container", True, ""),
    "step 1 of 2 (20%): check errors: measuring": (None, False, ""),
    "step 1 of 2 (20%): waiting for approval; run `rollkeeper promote web`": (None, False, "approval"),
}


@pytest.mark.parametrize(("detail", "facts"), DETAILS.items())
def test_a_status_without_facts_is_read_from_its_condition(detail, facts):
    message = f'replication controller "web-12" is progressing: {detail}'
    conditions = (Condition("Progressing", "True", reasons.UPDATED, message),)
    assert format1.rollout_status(ConfigStatus(conditions=conditions)) == RolloutStatus(12, detail, *facts)
    typed = RolloutStatus(12, "anything")
    assert format1.rollout_status(ConfigStatus(conditions=conditions, rollout=typed)) == typed
