"""The invariant checker excuses a write only while the controller could have missed its cause."""

import json

import pytest

from apis import names
from tests.e2e.harness import container, dc
from tests.e2e.harness.invariants import Change, History, check

ROLLING = {"params": {"maxSurge": 1, "maxUnavailable": 0}}


class Story:
    """A history that starts with revision 1 serving two pods."""

    def __init__(self, annotations=None, **options):
        self.changes = []
        self.spec = dc(replicas=2, **(options or ROLLING))["spec"]
        self.annotations = {names.SNAPSHOT: json.dumps({"spec": self.spec}), **(annotations or {})}
        self.config(available=0)
        self.scale(1, 2)
        self.pod(1, "a")
        self.pod(1, "b")
        self.scale(1, 2, available=2)
        self.config(available=2)

    def config(self, *, available=2, replicas=2, generation=1, observed=1):
        status = {"observedGeneration": observed, "availableReplicas": available}
        metadata = {"uid": "web", "generation": generation}
        self._add("dc", {"metadata": metadata, "spec": self.spec | {"replicas": replicas}, "status": status})

    def scale(self, version, replicas, *, available=0, manager=names.FIELD_MANAGER):
        metadata = self._metadata(f"web-{version}", owner="web") | {
            "annotations": self.annotations | {names.VERSION: str(version)},
            "managedFields": [{"manager": manager, "fieldsV1": {"f:spec": {"f:replicas": {}}}}],
        }
        status = {"availableReplicas": available}
        self._add("rc", {"metadata": metadata, "spec": {"replicas": replicas}, "status": status})

    def pod(self, version, name, *, ready=True, deleted=False):
        status = {"conditions": [{"type": "Ready", "status": str(ready)}]}
        metadata = self._metadata(name, owner=f"web-{version}")
        self._add(
            "pod", {"metadata": metadata, "spec": {"containers": [container()]}, "status": status}, deleted
        )

    def broken(self, gaps=()):
        return {violation.rule for violation in check(History(self.changes, list(gaps)))}

    def _metadata(self, name, owner):
        return {"name": name, "uid": name, "ownerReferences": [{"uid": owner, "controller": True}]}

    def _add(self, kind, obj, deleted=False):
        self.changes.append(Change(kind, obj, len(self.changes), deleted))


@pytest.mark.parametrize(("observed", "expected"), [(1, set()), (2, {"ceiling"})], ids=["unseen", "seen"])
def test_growing_after_the_dc_was_scaled_down(observed, expected):
    story = Story()
    story.config(replicas=1, generation=2, observed=observed)
    story.scale(2, 1)
    assert story.broken() == expected


@pytest.mark.parametrize(("observed", "expected"), [(1, set()), (2, {"floor"})], ids=["unseen", "seen"])
def test_shrinking_after_the_dc_was_scaled_up(observed, expected):
    story = Story()
    story.scale(2, 1)
    story.pod(2, "c")
    story.config(available=3, replicas=5, generation=2, observed=observed)
    story.scale(1, 1)
    assert story.broken() == expected


@pytest.mark.parametrize(("reported", "expected"), [(3, set()), (2, {"floor"})], ids=["unseen", "seen"])
def test_shrinking_after_a_new_pod_failed(reported, expected):
    story = Story()
    story.scale(2, 1)
    story.pod(2, "c")
    story.config(available=3)
    story.pod(2, "c", ready=False)
    story.config(available=reported)
    story.scale(1, 1)
    assert story.broken() == expected


def test_removing_an_unavailable_pod_is_free():
    story = Story()
    story.pod(1, "b", ready=False)
    story.scale(1, 1)
    assert story.broken() == set()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        pytest.param(ROLLING, {"ceiling", "floor"}, id="no excuse"),
        pytest.param(ROLLING | {"test": True}, {"ceiling"}, id="a test DC has no floor"),
        pytest.param({"strategy": "Custom"}, set(), id="the deployer scales"),
        pytest.param({"annotations": {"rollkeeper.io/policy": '{"cutover": {}}'}}, {"floor"}, id="cut-over"),
    ],
)
def test_doubling_and_then_dropping_everything(options, expected):
    story = Story(**options)
    story.scale(2, 2)
    story.scale(1, 0)
    assert story.broken() == expected


def test_an_rc_that_someone_else_grew_does_not_count():
    story = Story()
    story.scale(1, 9, manager="kubectl")
    story.scale(2, 1)
    assert story.broken() == set()


def test_an_old_pod_that_appears_after_recreate_started_the_new_ones_is_an_overlap():
    story = Story(strategy="Recreate")
    story.scale(1, 0)
    story.pod(1, "a", deleted=True)
    story.pod(1, "b", deleted=True)
    story.scale(2, 2)
    story.pod(2, "c")
    assert story.broken() == set()
    story.pod(1, "late")
    assert story.broken() == {"overlap"}
    assert story.broken(gaps=[range(len(story.changes) - 1, 99)]) == set()
