import pytest
from typer.testing import CliRunner

from apis import names, reasons
from controller.summary import ending, report
from rollkeeper.cli import app
from rollkeeper.errors import EXIT_USAGE
from rollkeeper.rollouts.awaited import AwaitedImage
from tests.unit.observations import FAILED, HOLD, A, B, holding, rc, seen, stored, unsigned

DIGEST = B.partition("@")[2]
RUNNING = ("True", reasons.UPDATED, "")
SERVING_B = rc(2, image=B, replicas=2)
REJECTED_B = rc(2, image=B)
REJECTED_B.metadata.annotations[names.REJECTED_BY] = "3"

# Each wait is for B. The number is the latest version when it began.
CASES = {
    "the push has not arrived": (1, seen(stored(), rc(replicas=2)), False, "no new revision has the image"),
    "it is in the template only": (1, seen(stored(image=B), rc(replicas=2)), False, "no new revision"),
    "it is rolling out": (
        1,
        seen(stored(2, RUNNING, image=B), rc(), rc(2, "Running", image=B)),
        False,
        "web-2",
    ),
    "it has rolled out": (1, seen(stored(2, image=B), rc(), SERVING_B), True, ""),
    "it was running already": (2, seen(stored(2, image=B), rc(), SERVING_B), True, ""),
    "an edit came with it": (2, seen(stored(2, image=B, generation=2), SERVING_B), False, "latest change"),
    "it is held": (1, seen(holding(stored(), unsigned()), rc(replicas=2), head=B), False, "not signed"),
    "a later image is held": (1, seen(holding(stored(2, image=B), unsigned(A)), SERVING_B, head=A), True, ""),
    "an edit came with it, and a later image is held": (
        2,
        seen(holding(stored(2, image=B, generation=2), unsigned(A)), SERVING_B, head=A),
        False,
        "latest change",
    ),
    "it failed": (1, seen(stored(2, FAILED, image=B), rc(), rc(2, "Failed", image=B)), True, "web-2 failed"),
    "another image came first": (1, seen(stored(2), rc(), rc(2, replicas=2)), False, "no new revision"),
    "an earlier release had it": (
        3,
        seen(stored(3), rc(2, image=B), rc(3, replicas=2)),
        False,
        "no new revision",
    ),
    "another image superseded it": (
        1,
        seen(stored(3), rc(2, "Failed", image=B, cancelled=True), rc(3, replicas=2)),
        True,
        "web-2 was stopped",
    ),
    "an edit superseded it and kept it": (
        1,
        seen(stored(3, image=B), rc(2, "Failed", image=B, cancelled=True), rc(3, image=B, replicas=2)),
        True,
        "",
    ),
    "a rollback turned it down": (
        2,
        seen(stored(3, annotations=HOLD), rc(2, image=B), rc(3, image=A, replicas=2)),
        True,
        "a rollback has turned down",
    ),
    "oc undid it": (1, seen(stored(3), REJECTED_B, rc(3, replicas=2)), True, "a rollback has turned down"),
    "its RC is refused": (
        1,
        seen(stored(2, ("False", reasons.CREATE_ERROR, "over quota"), image=B), rc(replicas=2)),
        True,
        "over quota",
    ),
    "the DC is invalid": (
        1,
        seen(stored(1, ("False", reasons.INVALID, "bad field")), rc()),
        True,
        "bad field",
    ),
}


@pytest.mark.parametrize(("since", "observed", "final", "problem"), CASES.values(), ids=CASES)
def test_a_wait_for_an_image(since, observed, final, problem):
    image = AwaitedImage(DIGEST, since)
    facts = report.of(observed, 0, image.version(observed))
    end = image.ending(observed, ending.of(observed, facts, 0, 0))
    assert (end.final, bool(end.problem)) == (final, bool(problem))
    assert problem in end.problem


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--image", B], "needs --wait"),
        (["--wait", "--image", DIGEST, "--revision=2"], "drop one"),
        (["--wait", "--image", "web:latest"], "needs a digest"),
        (["--wait", "--image", "web@sha256:abc"], "needs a digest"),
        (["--wait", "--image", ""], "needs a digest"),
    ],
)
def test_wrong_usage_is_refused_before_the_cluster_is_asked(flags, message):
    error = CliRunner().invoke(app, ["status", "web", *flags]).exception
    assert (error.exit_code, message in str(error)) == (EXIT_USAGE, True)
