"""Which requests the console answers."""

import pytest

from rollkeeper.console.entrance import Entrance

LOCAL = Entrance("secret")
SHARED = Entrance("", ("console.test",), exposed=True)
REQUESTS = {
    "our own address": (LOCAL, "127.0.0.1:8000", None, True),
    "localhost, forwarded to another port": (LOCAL, "LOCALHOST:9000", "http://localhost:9000", True),
    "IPv6 loopback": (LOCAL, "[::1]:8000", "http://[::1]:8000", True),
    "a name rebound to us": (LOCAL, "rebound.test:8000", "http://rebound.test:8000", False),
    "a name that starts like ours": (LOCAL, "127.0.0.1.rebound.test", None, False),
    "our address as a user's name": (LOCAL, "127.0.0.1@rebound.test", None, False),
    "a user's name before our address": (LOCAL, "rebound.test@127.0.0.1", None, False),
    "no Host": (LOCAL, "", None, False),
    "a malformed Host": (LOCAL, "[::1", None, False),
    "a page on another port": (LOCAL, "127.0.0.1:8000", "http://127.0.0.1:8001", False),
    "a sandboxed frame": (LOCAL, "127.0.0.1:8000", "null", False),
    "another address, on loopback": (LOCAL, "192.0.2.1:8000", None, False),
    "another address, when exposed": (SHARED, "192.0.2.1:8000", None, True),
    "an allowed name": (SHARED, "console.test.", "https://console.test", True),
    "a proxy that replaces Host": (SHARED, "192.0.2.1:8000", "https://console.test", True),
    "another name, when exposed": (SHARED, "other.test", None, False),
    "another site, when exposed": (SHARED, "console.test", "https://console.test.other.test", False),
}


@pytest.mark.parametrize(("entrance", "host", "origin", "answered"), REQUESTS.values(), ids=REQUESTS)
def test_host_and_origin(entrance, host, origin, answered):
    assert (not entrance.stranger(host, origin)) is answered


def test_the_cookie_reads_and_only_the_token_changes():
    assert LOCAL.may_read("", LOCAL.reading_key) and LOCAL.may_read("secret", "")
    assert not LOCAL.may_read("", "") and not LOCAL.may_read("\udcff", Entrance("other").reading_key)
    assert LOCAL.may_change("secret") and not LOCAL.may_change(LOCAL.reading_key)


def test_with_no_token_anyone_reads_and_nobody_changes():
    assert SHARED.may_read("", "") and not SHARED.may_change("")


def test_a_ticket_works_once():
    entrance = Entrance("secret")
    assert not entrance.redeem("")
    ticket = entrance.issue_ticket()
    assert [entrance.redeem(each) for each in ("wrong", ticket, ticket, "")] == [False, True, False, False]
