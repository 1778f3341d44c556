"""What an answer of the API server means."""

import json

import pytest

from controller.kube.client import JSON, JSON_PATCH, error_for
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable

BLAMED = {"details": {"causes": [{"field": "spec.replicas"}]}}
ANSWERS = {
    "stale version": (409, {}, JSON, Conflict),
    "failed test of a JSON patch": (422, {"details": {}}, JSON_PATCH, Conflict),
    "invalid result of a JSON patch": (422, BLAMED, JSON_PATCH, ApiError),
    "invalid object": (422, {}, JSON, ApiError),
    "forbidden": (403, {}, JSON, ApiError),
    "missing": (404, {}, JSON, NotFound),
    "token being rotated": (401, {}, JSON, Unavailable),
    "throttled": (429, {}, JSON, Unavailable),
    "gateway timeout": (504, {}, JSON, Unavailable),
}


@pytest.mark.parametrize(("status", "body", "sent", "kind"), ANSWERS.values(), ids=ANSWERS)
def test_an_answer_is_typed_by_what_to_do_next(status, body, sent, kind):
    error = error_for(status, json.dumps({"message": "why", **body}).encode(), sent)
    assert (type(error), error.status, error.message) == (kind, status, "why")


@pytest.mark.parametrize("body", [b"", b"<html>a proxy's page</html>", b"[]", b"\xff"])
def test_a_body_that_is_no_status_is_not_quoted(body):
    assert error_for(502, body).message == "the API server answered 502"


@pytest.mark.parametrize(("header", "seconds"), [("3", 3), ("86400", 60), ("", 0), ("-1", 0), ("²", 0)])
def test_retry_after_is_bounded(header, seconds):
    assert error_for(429, b"", retry_after=header).retry_after_seconds == seconds
