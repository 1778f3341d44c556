import asyncio

import pytest

from controller.kube.errors import Unavailable
from controller.releases.verdicts import SignatureBook, pause_seconds
from triggers.signatures import SignatureCheck, SignatureResult

CHECK = SignatureCheck("shop", "reg.example/web@sha256:a", ("key",))
SIGNED, UNSIGNED = SignatureResult(True), SignatureResult(False, "is not signed")


@pytest.mark.parametrize(
    ("result", "waited", "pause"),
    [(UNSIGNED, 0, 1), (UNSIGNED, 50, 10), (UNSIGNED, 9000, 60), (SIGNED, 0, 600)],
)
def test_looks_grow_rarer(result, waited, pause):
    assert pause_seconds(result, waited, 60) == pause


async def test_askers_share_a_look_and_are_woken_until_it_is_signed():
    book, woken, outcomes, firsts = (
        SignatureBook(0),
        asyncio.Queue(),
        [Unavailable(0, "down"), UNSIGNED, SIGNED],
        [],
    )

    async def fetch(_check, first):
        firsts.append(first)
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    def ask(name):
        return book.ask(name, lambda: woken.put_nowait(name), CHECK)

    book.fetch = fetch
    assert [ask("a"), ask("b")] == [None, None]
    assert {await woken.get(), await woken.get()} == {"a", "b"}
    while not ask("a").verified:
        await woken.get()
    book.close()
    assert firsts == [True, False, False]
