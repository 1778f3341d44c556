import pytest

from apis import names
from apis.core import Pod
from apis.meta import ObjectMeta, format_time
from rollkeeper.doctor import workloads

NOW = 2e9


@pytest.mark.parametrize(("deleted_ago", "reported"), [(None, False), (5, False), (300, True)])
def test_a_served_pod_is_reported_only_long_after_its_deletion(deleted_ago, reported):
    deleted_at = deleted_ago and format_time(NOW - deleted_ago)
    pod = Pod(ObjectMeta(deletion_timestamp=deleted_at, finalizers=(names.OUTCOME_FINALIZER,)))
    assert bool(workloads.held_pod(pod, NOW, served=True)) == reported
