import msgspec

from controller.images.workloads import Workload


def test_a_watch_bookmark_reads_as_a_workload_with_no_triggers():
    bookmark = {"metadata": {"resourceVersion": "7"}, "spec": {"template": {"spec": {"containers": None}}}}
    assert msgspec.convert(bookmark, Workload).triggers().tags == {}
