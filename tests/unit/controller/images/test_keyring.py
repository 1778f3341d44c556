import pytest

from controller.images.errors import RegistryError
from controller.images.keyring import most_telling
from controller.images.repository import Credential, Repository


def told(user, reason, *hidden_from):
    attempt = Repository("reg.test", "app", Credential(user, "secret") if user else None)
    return attempt, RegistryError(reason, user or "nobody", hidden_from=hidden_from)


@pytest.mark.parametrize(
    ("failures", "chosen", "hidden_from"),
    [
        pytest.param([told("a", "Unauthorized"), told("b", "NotFound")], "b", (), id="one may look"),
        pytest.param(
            [told("a", "NotFound"), told("b", "InternalError")], "b", (), id="one has no answer yet"
        ),
        pytest.param([told("a", "Forbidden"), told("", "TooManyRequests")], "nobody", (), id="a limit"),
        pytest.param([told("a", "Unauthorized"), told("", "NotFound")], "a", (), id="hidden behind a 404"),
        pytest.param(
            [
                told("a", "Unauthorized"),
                told("b", "Unauthorized", "b"),
                told("", "Unauthorized", "anonymous"),
            ],
            "b",
            ("anonymous", "b"),
            id="a good login counts before a stale one",
        ),
    ],
)
def test_one_failure_stands_for_all(failures, chosen, hidden_from):
    error = most_telling(dict(failures))
    assert (error.message, error.hidden_from) == (chosen, hidden_from)
