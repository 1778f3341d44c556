import pytest

from controller.gateway import upstream

BACKEND = {
    "the object is missing": (404, b'{"kind":"Status","details":{"name":"web"}}', 404),
    "the CRD is missing": (404, b"404 page not found", 503),
    "the version is not served": (404, b'{"kind":"Status","details":{}}', 503),
    "our token is refused": (401, b'{"kind":"Status"}', 503),
    "the user is refused": (403, b'{"kind":"Status"}', 403),
}


@pytest.mark.parametrize(("code", "data", "answered"), BACKEND.values(), ids=BACKEND)
def test_a_backend_failure_is_never_a_404(code, data, answered):
    assert upstream.refusal_for(code, data).status["code"] == answered
