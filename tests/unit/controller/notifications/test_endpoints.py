import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.notifier import Notifier, NotifierFormat
from controller.notifications import endpoints
from controller.notifications.failures import DeliveryFailure
from triggers.addresses import HostList

URL = "https://hooks.example.com/a%2Fb?sig=x%2By"


def read(form=NotifierFormat.JSON, **data):
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return endpoints.read(Notifier(secret="hook", format=form), encoded)


def refusal(url, *allowed):
    try:
        endpoints.check_host(read(url=url).url, HostList.parse(allowed, any_port=True))
    except DeliveryFailure as failure:
        return failure
    return None


@pytest.mark.parametrize("pasted", [URL, f"{URL}\n", f"  {URL} \r\n", f"\ufeff{URL}"])
def test_a_pasted_url_is_kept_as_it_is_spelt(pasted):
    destination = read(url=pasted)
    assert str(destination.url) == URL and "example" not in repr(destination)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hooks.example.com",
        f'"{URL}"',
        f"{URL}\n{URL}",
        "ftp://example.com",
        "https://",
        "https://example.com:x",
    ],
)
def test_a_bad_url_names_the_secret_and_is_not_quoted(url):
    with pytest.raises(DeliveryFailure, match="Secret hook") as caught:
        read(url=url)
    assert caught.value.reason == "BadSecret" and "example" not in caught.value.message


def test_a_secret_without_the_key_looks_like_none():
    messages = []
    for data in ({}, {"password": "x"}):
        with pytest.raises(DeliveryFailure) as caught:
            read(**data)
        messages.append(caught.value.message)
    assert messages[0] == messages[1]


@pytest.mark.parametrize("key", ["whsec_a2V5cw==", "a2V5cw==\n", "whsec_a2V5cw", "whsec_a2V5\ncw==\n"])
def test_a_signing_key_is_base64(key):
    assert read(url=URL, signingKey=key).signing_key == b"keys"


@pytest.mark.parametrize("key", ["", "whsec_", "my pass-phrase", "my pass phrase", "clé"])
def test_a_bad_key_never_means_unsigned_but_only_json_needs_it(key):
    with pytest.raises(DeliveryFailure, match="signingKey in Secret hook"):
        read(url=URL, signingKey=key)
    assert read(NotifierFormat.SLACK, url=URL, signingKey=key).signing_key == b""


HOSTS = {
    "public": (URL, ["*"], True),
    "named": (URL, ["hooks.example.com"], True),
    "in upper case": ("https://HOOKS.example.com/", ["hooks.example.com"], True),
    "below a domain": (URL, ["*.example.com"], True),
    "not listed": (URL, ["example.com"], False),
    "nothing is listed": (URL, [], False),
    "another port": ("https://hooks.example.com:8443/", ["hooks.example.com"], False),
    "any port": ("http://127.0.0.1:8443/", ["127.0.0.1:*"], True),
    "its neighbour": ("http://127.0.0.2:8443/", ["127.0.0.1:*"], False),
    "a listed name as the login": ("https://hooks.example.com@example.org/", ["hooks.example.com"], False),
    "a listed name as a prefix": ("https://hooks.example.com.example.org/", ["*.example.com"], False),
    "plain HTTP to anyone": ("http://hooks.example.com/", ["*"], False),
    "private": ("https://10.0.0.1/", ["*"], False),
    "private and named": ("https://10.0.0.1/", ["10.0.0.1"], True),
    "loopback as one number": ("https://2130706433/", ["*"], False),
    "loopback in IPv6": ("https://[::ffff:127.0.0.1]/", ["*"], False),
    "link-local, even if named": ("https://169.254.0.1/", ["169.254.0.1"], False),
}


@pytest.mark.parametrize(("url", "allowed", "is_allowed"), HOSTS.values(), ids=HOSTS)
def test_the_address_rule(url, allowed, is_allowed):
    failure = refusal(url, *allowed)
    assert (failure is None) == is_allowed
    if failure:
        assert failure.reason == "HostNotAllowed" and "--allowed-notifier-hosts" in failure.message
        assert read(url=url).url.raw_host not in failure.message


def test_a_name_that_resolves_to_a_private_address_must_be_listed():
    endpoints.check_address("alerts.ops.svc:80", "10.0.0.1", HostList.parse(["alerts.ops.svc"]))
    with pytest.raises(DeliveryFailure, match=r"not public.*--allowed-notifier-hosts"):
        endpoints.check_address("alerts.ops.svc:80", "10.0.0.1", HostList.parse(["*"]))


@given(st.lists(st.sampled_from([*"@:/\\#?[]%.0 \té", "listed.test", "private", "443"]), max_size=8))
def test_any_url_is_for_the_listed_host_or_is_refused_without_a_word_of_it(parts):
    url = "https://" + "".join(parts)
    if failure := refusal(url, "listed.test"):
        assert "private" not in failure.message and "listed.test" not in failure.message
    else:
        assert (read(url=url).url.raw_host.rstrip("."), read(url=url).url.port) == ("listed.test", 443)


@pytest.mark.parametrize(
    ("url", "fix"),
    [("example.com/a", "begin with https://"), (f"<{URL}>", "without quotes"), (f"{URL}é", "percent-encode")],
)
def test_a_bad_url_gets_the_fix_that_fits(url, fix):
    with pytest.raises(DeliveryFailure, match=fix):
        read(url=url)


@pytest.mark.parametrize(
    ("written", "login"), [("", ""), ("u:p@", "u:p"), ("token@", "token:"), ("u:%40%E2%82%AC@", "u:@€")]
)
def test_a_login_is_sent_as_it_is_written(written, login):
    destination = read(url=URL.replace("//", f"//{written}"))
    assert base64.b64decode(destination.authorization.removeprefix("Basic ")).decode() == login
    assert str(destination.url.with_user(None)) == URL
