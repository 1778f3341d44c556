import base64
import json

import pytest

from controller.images.credentials import matching, parse_config
from controller.images.registry import Credential

LOGIN = {"username": "u", "password": "p:w"}


def entries(config):
    return parse_config(json.dumps(config).encode())


@pytest.mark.parametrize(
    ("key", "host", "fits"),
    [
        pytest.param("https://REG.test:443/v2/", "reg.test", True, id="a URL"),
        pytest.param("https://index.docker.io/v1/", "docker.io", True, id="Docker Hub"),
        pytest.param("reg.test/team", "reg.test", True, id="a path"),
        pytest.param("reg.test/te", "reg.test", False, id="half a path component"),
        pytest.param("reg.test", "reg.test:5000", False, id="another port"),
        pytest.param("reg.test", "reg.test.other.test", False, id="another host"),
        pytest.param("*.reg.test", "eu.reg.test", True, id="wildcard"),
        pytest.param("*.reg.test", "a.eu.reg.test", False, id="wildcard over two labels"),
        pytest.param("", "docker.io", False, id="no host"),
    ],
)
def test_a_credential_goes_only_where_it_is_for(key, host, fits):
    assert bool(matching(entries({"auths": {key: LOGIN}}), [host], "team/app")) == fits


@pytest.mark.parametrize(
    "login",
    [LOGIN, {"auth": base64.b64encode(b"u:p:w").decode()}, LOGIN | {"auth": "é"}],
    ids=["fields", "auth", "broken auth"],
)
@pytest.mark.parametrize("legacy", [False, True])
def test_both_formats(login, legacy):
    config = {"reg.test": login} if legacy else {"auths": {"reg.test": login}}
    assert matching(entries(config), ["reg.test"], "app") == [Credential("u", "p:w")]


def test_the_most_specific_goes_first():
    config = {key: {"username": key} for key in ("*.test", "reg.test", "reg.test/team")}
    assert [c.username for c in matching(entries(config), ["reg.test"], "team/app")] == list(reversed(config))


@pytest.mark.parametrize("data", [b"", b"[]", b'{"auths": 1}', b'{"reg.test": {"auth": 5}}', b"\xff"])
def test_a_broken_secret_holds_nothing(data):
    assert parse_config(data) == []


def test_a_credential_does_not_print():
    assert "hunter2" not in repr(Credential("hunter2", "hunter2"))


def test_every_matching_credential_is_offered_once():
    found = [entry for user in "abcdea" for entry in entries({"reg.test": {"username": user}})]
    assert [credential.username for credential in matching(found, ["reg.test"], "app")] == list("abcde")
