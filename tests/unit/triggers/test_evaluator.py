import json

import msgspec
import pytest

from apis import defaults, names
from apis.deploymentconfig import DeploymentConfig
from triggers.evaluator import evaluate
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef

TAG = TagRef("shop", "web", "latest")
A, B, C = (f"registry.example/shop/web@sha256:{digit * 64}" for digit in "abc")
MIRRORED_A = A.replace("registry.example", "10.0.0.1:5000")


def config(
    image, *, version=1, last=None, automatic=True, triggers="both", request=None, rejected=None, **app
):
    params = {"automatic": automatic, "containerNames": ["app"], "from": {"name": TAG.name}}
    kinds = {
        "config": [{"type": "ConfigChange"}],
        "image": [{"type": "ImageChange", "imageChangeParams": params}],
    }
    kinds |= {"both": kinds["config"] + kinds["image"], "none": []}
    annotations = {names.REJECTED_IMAGES: json.dumps({str(TAG): rejected})} if rejected else {}
    obj = {
        "metadata": {"name": "web", "namespace": "shop", "uid": "u", "annotations": annotations},
        "spec": {
            "triggers": kinds[triggers],
            "rolloutRequest": request and {"uid": "u", "version": version + 1} | request,
            "template": {"spec": {"containers": [{"name": "app", "image": image, **app}]}},
        },
        "status": {
            "latestVersion": version,
            "lastTriggeredImages": [{"namespace": "shop", "name": TAG.name, "image": last}] if last else [],
        },
    }
    return msgspec.convert(defaults.default_config(obj), DeploymentConfig)


def outcome(current, head, deployed, *, latest_exists=True):
    latest = deployed if isinstance(deployed, DeploymentConfig | None) else config(deployed)
    heads = {TAG: Head(head) if head else Head(why_not="empty")}
    verdict = evaluate(current, heads, latest, Hosts(), latest_exists=latest_exists and latest is not None)
    if verdict.edits:
        return f"inject {verdict.edits[0].new}" + (" once confirmed" if verdict.moved else "")
    return "wait" if verdict.waiting else verdict.due.message if verdict.due else "nothing"


ENV = {"env": [{"name": "A", "value": "1"}]}
LATEST, AGAIN = {"latest": True}, {"latest": False}
CASES = {
    "an empty tag defers the first rollout": (config("org/app", version=0), "", None, "wait"),
    "the first image needs no confirming": (config(" ", version=0), A, None, f"inject {A}"),
    "then the first rollout is due": (config(A, version=0), A, None, "config change"),
    "no triggers, no rollout": (config(A, version=0, triggers="none"), A, None, "nothing"),
    "a moved tag is confirmed": (config(A, last=A), B, A, f"inject {B} once confirmed"),
    "and so is one that status has not seen": (config(B, last=A), A, A, f"inject {A} once confirmed"),
    "a new image rolls out": (config(B, last=A), B, A, "image change"),
    "with a config change it is still one": (config(B, last=A, **ENV), B, A, "image change"),
    "a new host for a digest does not": (config(MIRRORED_A, last=A), MIRRORED_A, A, "nothing"),
    "a placeholder is put back": (config("org/app", last=A), A, A, f"inject {A}"),
    "even if the tag is gone": (config("", last=A), "", A, f"inject {A}"),
    "or status was lost": (config(""), "", A, f"inject {A}"),
    "a config change rolls out": (config(A, last=A, **ENV), A, A, "config change"),
    "but not without its trigger": (config(A, last=A, triggers="image", **ENV), A, A, "nothing"),
    "a round trip is no change": (config(A, last=A, resources={}, stdin=False), A, A, "nothing"),
    "runAsUser 0 is one": (config(A, last=A, securityContext={"runAsUser": 0}), A, A, "config change"),
    "manual: the first rollout waits": (config(A, version=0, automatic=False), A, None, "wait"),
    "manual: a moved tag is ignored": (config(A, last=A, automatic=False), B, A, "nothing"),
    "manual: a placeholder is put back": (config("org/app", last=B, automatic=False), B, A, f"inject {A}"),
    "manual: a digest set by hand rolls out": (config(C, last=A, automatic=False), B, A, "image change"),
    "manual: a request takes the tag": (
        *(config(A, last=A, automatic=False, request=LATEST), B, A),
        f"inject {B} once confirmed",
    ),
    "manual: a request with no image waits": (
        config(" ", version=0, automatic=False, request=LATEST),
        "",
        None,
        "wait",
    ),
    "manual: nothing is put back over a request": (
        *(config("org/app:1", last=A, automatic=False, request=AGAIN), A, A),
        "manual change",
    ),
    "a request for another object does not count": (config(A, last=A, request={"uid": "x"}), A, A, "nothing"),
    "nor one for another version": (config(A, last=A, request={"version": 7}), A, A, "nothing"),
    "a rejected image is skipped": (config(A, last=B, rejected=B), B, A, "nothing"),
    "a placeholder during a hold gets the good image": (config(" ", last=A, rejected=B), B, A, f"inject {A}"),
    "the next push ends the hold": (config(A, last=A, rejected=B), C, A, f"inject {C} once confirmed"),
}


@pytest.mark.parametrize(("current", "head", "deployed", "expected"), CASES.values(), ids=CASES)
def test_verdicts(current, head, deployed, expected):
    assert outcome(current, head, deployed) == expected


def test_no_trigger_fires_while_the_latest_rc_is_missing():
    assert outcome(config(B, version=2, last=B), B, A, latest_exists=False) == "nothing"


def test_a_stale_stream_cannot_end_a_hold_unconfirmed():
    verdict = evaluate(config(A, last=A, rejected=B), {TAG: Head(A)}, config(A), Hosts(), latest_exists=True)
    assert (verdict.edits, verdict.rejected, list(verdict.moved)) == ((), {}, [TAG])


def test_a_trigger_that_names_no_container_holds_the_first_rollout_and_says_so():
    verdict = evaluate(
        config("org/app", version=0, name="web"), {TAG: Head(A)}, None, Hosts(), latest_exists=False
    )
    assert verdict.waiting == "the trigger on shop/web:latest names no container (app); fix containerNames"
