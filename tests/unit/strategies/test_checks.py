import json

import pytest

from apis import policy
from controller.rollouts.prometheus import parse_answer
from strategies.checks import judge


def answer(kind, result, **more):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}, **more}).encode()


def vector(*values):
    return answer("vector", [{"metric": {}, "value": [0, value]} for value in values])


ANSWERS = {
    "at the bound": (200, vector("0.5"), ("Passed", "0.5")),
    "a scalar": (200, answer("scalar", [0, "0.2"]), ("Passed", "0.2")),
    "the worst series counts": (200, vector("0.2", "0.7"), ("Failed", "0.7 is above the maximum of 0.5")),
    "too low": (200, vector("0"), ("Failed", "0 is below the minimum of 0.1")),
    "infinite": (200, vector("+Inf"), ("Failed", "inf is above the maximum of 0.5")),
    "a store is down": (
        200,
        answer("scalar", [0, "0.2"], warnings=["no store"]),
        ("Unknown", "the answer may be incomplete: no store"),
    ),
    "advice": (200, answer("scalar", [0, "0.2"], warnings=["PromQL info: no counter"]), ("Passed", "0.2")),
    "no data": (200, vector(), ("Unknown", "no data")),
    "NaN beside a good value": (200, vector("0.2", "NaN"), ("Unknown", "the value is NaN")),
    "a range": (
        200,
        answer("matrix", []),
        ("Unknown", "the query gives a matrix; make it an instant vector or a scalar"),
    ),
    "bad PromQL": (
        400,
        b'{"status":"error","error":"parse error"}',
        ("Unknown", "Prometheus refused the query: parse error"),
    ),
    "a proxy's page": (502, b"<html>", ("Unknown", "Prometheus answered 502 with no usable result")),
}


@pytest.mark.parametrize(("status", "body", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_only_a_number_within_bounds_passes(status, body, expected):
    assert judge(policy.Check("errors", "q", max=0.5, min=0.1), parse_answer(status, body)) == expected
