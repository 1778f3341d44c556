import gzip

import pytest
from aiohttp.test_utils import make_mocked_request

from controller.gateway import calls, tenants
from controller.gateway.calls import Target
from controller.gateway.identity import User
from controller.kube.client import APPLY_PATCH, JSON, JSON_PATCH


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/apis/g/v1/things", Target("g", "things")),
        ("/apis/g/v1/namespaces/n/things/a:b/log", Target("g", "things", "n", "a:b", "log")),
        ("/apis/g/v1/namespaces/n/things/a/log/more", None),
        ("/apis/g/v1/namespaces/n/things/..", None),
        ("/apis/g/direct/things", None),
    ],
)
def test_paths(path, target):
    assert calls.parse_target(path) == target


MULTIPLIERS = {
    "small JSON": (b"{}", {"Content-Type": JSON}, False),
    "JSON that calls itself YAML": (b"{}", {"Content-Type": APPLY_PATCH}, False),
    "YAML": (b"a: 1", {"Content-Type": APPLY_PATCH}, True),
    "a JSON patch that copies": (b'[{"op":"copy"}]', {"Content-Type": JSON_PATCH}, True),
    "a small gzip of much": (gzip.compress(b"[" + b"1," * 9000 + b"1]"), {"Content-Encoding": "gzip"}, True),
}


@pytest.mark.parametrize(("data", "headers", "is_heavy"), MULTIPLIERS.values(), ids=MULTIPLIERS)
async def test_a_short_body_that_can_cost_much_is_kept_off_the_loop(data, headers, is_heavy):
    class Sent(calls.Call):
        async def data(self):
            return data

    user = User("someone")
    with tenants.visit("shop", user) as visit:
        await Sent(make_mocked_request("PATCH", "/", headers), user, "patch", Target("g", "things")).body()
    assert visit.is_heavy is is_heavy
