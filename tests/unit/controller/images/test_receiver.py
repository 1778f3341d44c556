"""The webhook endpoint over real HTTP on loopback."""

import base64
import gzip
import hmac
import zlib
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer

from controller.images.receiver import MAX_BODY_BYTES, Receiver, inflate
from controller.kube.errors import Unavailable
from controller.serving import StartupError

BODY = b'{"image": "reg.test/api:v2"}'


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def signed(secret, body=BODY):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


@pytest.fixture
async def hook(tmp_path):
    hook = SimpleNamespace(file=tmp_path / "tokens", delivered=[], error=None)
    hook.file.write_text("one\n\n two \r\n")

    async def deliver(pushes):
        if hook.error:
            raise hook.error
        hook.delivered += map(str, pushes)
        return 1

    async with TestClient(TestServer(Receiver(str(hook.file), "", deliver).app)) as client:

        async def post(headers, body=BODY, path="generic"):
            async with client.post(f"/webhooks/{path}", data=body, headers=headers) as response:
                return response.status

        hook.post = post
        yield hook


@pytest.mark.parametrize(
    ("secret", "status"), [("one", 202), ("two", 202), ("on", 401), ("", 401), ("é", 401)]
)
@pytest.mark.parametrize("place", ["bearer", "whole header", "basic", "api key", "url", "hmac"])
async def test_a_secret_is_checked_wherever_a_sender_can_put_it(hook, place, secret, status):
    headers = {
        "bearer": bearer(secret),
        "whole header": {"Authorization": secret},
        "basic": {"Authorization": "Basic " + base64.b64encode(f"any:{secret}".encode()).decode()},
        "api key": {"X-API-Key": secret},
        "hmac": signed(secret),
    }.get(place, {})
    assert await hook.post(headers, path=f"generic?token={secret}" if place == "url" else "generic") == status
    assert hook.delivered == (["reg.test/api:v2"] if status == 202 else [])


async def test_a_signature_covers_the_body(hook):
    assert await hook.post(signed("one"), BODY.replace(b"v2", b"v3")) == 401


async def test_secrets_rotate_and_a_lost_file_lets_no_one_in(hook):
    hook.file.write_text("three")
    assert [await hook.post(bearer(secret)) for secret in ("one", "three")] == [401, 202]
    hook.file.unlink()
    assert [await hook.post(bearer(secret)) for secret in ("three", "")] == [401, 401]
    with pytest.raises(StartupError, match="--webhook-token-file"):
        Receiver(str(hook.file), "", None)


async def test_bad_deliveries_get_a_4xx(hook):
    async def chunks(body):
        yield body

    assert await hook.post(bearer("one"), chunks(BODY.ljust(MAX_BODY_BYTES))) == 202
    assert await hook.post(bearer("one"), chunks(BODY.ljust(MAX_BODY_BYTES + 1))) == 413
    assert await hook.post(bearer("one"), b'{"a":' + b"[" * 100_000) == 400
    assert await hook.post(bearer("one"), path="nexus") == 404
    assert await hook.post({"Authorization": "Basic !"}) == 401
    # Refused on its header alone. This spoils the connection, so it comes last.
    assert await hook.post(bearer("one") | {"Content-Length": str(1 << 30)}, chunks(BODY)) == 413


async def test_an_event_we_ignore_is_a_success_and_an_outage_asks_for_a_retry(hook):
    hook.error = Unavailable(0, "down")
    assert await hook.post(bearer("one"), b'{"events": [{"action": "pull"}]}', "distribution") == 202
    assert await hook.post(bearer("one")) == 503


async def test_case_72_a_body_is_inflated_only_for_a_sender_with_a_secret(hook, monkeypatch):
    inflaters, make = [], zlib.decompressobj
    # aiohttp's parser would make its inflater here too.
    monkeypatch.setattr(zlib, "decompressobj", lambda *a, **k: inflaters.append(a) or make(*a, **k))
    packed, large = {"Content-Encoding": "gzip"}, gzip.compress(bytes(20 * MAX_BODY_BYTES))
    for headers in ({}, bearer("wrong"), signed("wrong", large)):
        assert await hook.post(packed | headers, large) == 401
    assert inflaters == []

    assert await hook.post(packed | bearer("one"), large) == 413
    small = gzip.compress(BODY)
    assert await hook.post(packed | signed("one", small), small) == 202
    assert len(inflaters) == 2


@pytest.mark.parametrize(
    ("encoding", "body", "status"),
    [
        pytest.param("GZIP", gzip.compress(BODY), 202, id="gzip"),
        pytest.param("deflate", zlib.compress(BODY), 202, id="deflate"),
        pytest.param("deflate", zlib.compress(BODY, wbits=-15), 202, id="bare deflate"),
        pytest.param("identity", BODY, 202, id="identity"),
        pytest.param("gzip", BODY, 400, id="not as it says"),
        pytest.param("gzip", gzip.compress(BODY)[:20], 400, id="cut short"),
        pytest.param("compress", BODY, 400, id="unknown"),
    ],
)
async def test_which_encodings_are_read(hook, encoding, body, status):
    assert await hook.post(bearer("one") | {"Content-Encoding": encoding}, body) == status


def test_inflating_stops_at_the_limit():
    assert len(inflate(gzip.compress(bytes(20 * MAX_BODY_BYTES)), "gzip")) == MAX_BODY_BYTES + 1
