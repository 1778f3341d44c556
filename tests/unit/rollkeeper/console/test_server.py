"""Options that would open the console to others are refused."""

import pytest

from rollkeeper.console.server import ConsoleOptions
from rollkeeper.errors import UserError

REFUSALS = {
    "every address": ({"address": "0.0.0.0"}, "add --read-only"),
    "a name": ({"address": "example.test"}, "add --read-only"),
    "an empty address": ({"address": ""}, "add --read-only"),
    "a path for a namespace": ({"namespaces": ("a/b",)}, "not a namespace"),
    "no token": ({"token": ""}, "--no-token .* add --read-only"),
    "a short token": ({"token": "1234", "read_only": True}, "at least 16"),
    "a URL for a host": ({"allowed_hosts": ("https://console.test",)}, "not a host's name"),
    "a wildcard": ({"allowed_hosts": ("*",)}, "not a host's name"),
}


@pytest.mark.parametrize(("options", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(options, message):
    with pytest.raises(UserError, match=message):
        ConsoleOptions(**options)


def test_suggested_commands_reach_the_same_cluster():
    options = ConsoleOptions(context="prod; eu", kubeconfig="/two.kc")
    assert options.cluster_flags == " --context 'prod; eu' --kubeconfig /two.kc"


def test_read_only_may_listen_anywhere_and_the_token_is_never_shown():
    assert ConsoleOptions(address="::", read_only=True, token="").address == "::"
    assert "hidden" not in repr(ConsoleOptions(token="hidden" * 3))
