"""The work queue, on a virtual clock."""

import asyncio
import selectors
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from controller.kube import workqueue
from controller.kube.client import HAS_WRITTEN
from controller.kube.errors import ApiError, Unavailable
from controller.kube.workqueue import WorkQueue


class Clock(selectors.DefaultSelector):
    """Jumps ahead whenever the event loop would sleep."""

    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)


@pytest.fixture
def serve(monkeypatch):
    """Runs a queue for 100 virtual seconds, and returns each reconcile's key and starting time."""
    clock, calls = Clock(), []
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    monkeypatch.setattr(workqueue, "time", SimpleNamespace(monotonic=loop.time))

    def run(keys, reconcile=None, *, adds_at=(), workers=2, standby_seconds=0):
        async def noting(key):
            calls.append((key, round(clock.now, 3)))
            return (
                await reconcile(queue, key, sum(key == called for called, _ in calls)) if reconcile else None
            )

        async def main():
            for key in keys:
                queue.add(key)
            await asyncio.sleep(standby_seconds)
            for seconds in adds_at:
                loop.call_later(seconds, queue.add, "a")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(queue.run(noting, workers=workers), 100)

        queue = WorkQueue("test")
        loop.run_until_complete(main())
        return calls

    yield run
    loop.close()


def test_a_key_waits_once(serve):
    assert serve("abab") == [("a", 0), ("b", 0)]


def test_time_as_a_standby_is_not_reported_as_a_wait(serve):
    def waited():
        return REGISTRY.get_sample_value("rollkeeper_queue_wait_seconds_sum", {"queue": "test"}) or 0

    before = waited()
    assert serve("a", standby_seconds=60) == [("a", 60)]
    assert waited() == before


def test_a_key_added_during_its_reconcile_runs_once_more_afterwards(serve):
    async def slow(*_):
        await asyncio.sleep(5)

    assert serve("ab", slow, adds_at=(1, 2), workers=3) == [("a", 0), ("b", 0), ("a", 5)]


def test_of_two_timers_the_earlier_stands(serve):
    async def twice(queue, key, call):
        if call == 1:
            queue.add_after(key, 3 if key == "a" else 9)
            return 6
        return None

    assert serve("ab", twice)[2:] == [("a", 3), ("b", 6)]


def test_a_reconcile_replaces_the_timer_of_the_one_before(serve):
    async def later(_queue, _key, call):
        return 10 if call == 1 else None

    assert serve("a", later, adds_at=(2,)) == [("a", 0), ("a", 2)]


@pytest.mark.parametrize("error", [ApiError(403, "no"), KeyError("a bug")], ids=["refused", "crashed"])
def test_a_failing_key_backs_off_alone_and_afresh_after_a_success(serve, error):
    async def failing(_queue, key, call):
        if key == "a" and call not in (6, 8):
            raise error

    calls = serve("ab", failing, adds_at=(50,), workers=1)
    assert calls[1] == ("b", 0)
    times = [at for key, at in calls if key == "a"]
    assert len(times) == 8
    assert 0.6 <= round(times[5] - times[4], 2) <= 0.8
    assert times[7] - times[6] < 0.06


@pytest.mark.parametrize(
    "tell", [WorkQueue.progressed, lambda *_: HAS_WRITTEN.set(True)], ids=["call", "variable"]
)
def test_backoff_stays_short_while_writes_land_between_the_failures(serve, tell):
    async def flaky(queue, key, call):
        if key == "a":
            tell(queue, key)
        if call < 10:
            raise Unavailable(503, "busy")

    last_call_at = dict(serve("ab", flaky, workers=1))
    assert last_call_at["a"] < 3 and last_call_at["b"] > 15


def test_an_event_does_not_cut_retry_after_short(serve):
    async def throttled(_queue, _key, call):
        if call == 1:
            error = Unavailable(429, "slow down")
            error.retry_after_seconds = 7
            raise error

    assert serve("a", throttled, adds_at=(1, 8)) == [("a", 0), ("a", 7), ("a", 8)]


@pytest.mark.parametrize("during", [True, False], ids=["set before the answer", "set after it"])
def test_a_timer_does_not_cut_retry_after_short(serve, during):
    async def throttled(queue, key, call):
        if call == 1:
            loop = asyncio.get_running_loop()
            queue.add_after(key, 1) if during else loop.call_later(1, queue.add_after, key, 1)
            error = Unavailable(429, "slow down")
            error.retry_after_seconds = 7
            raise error

    assert serve("a", throttled) == [("a", 0), ("a", 7)]


def test_backoff_is_capped():
    assert [workqueue.backoff_seconds(failures) for failures in (1, 2, 10**6)] == [0.05, 0.1, 30]


CROWD = [("crowd", f"app{number}") for number in range(500)]


async def a_second(*_):
    await asyncio.sleep(1)


def test_a_lone_namespace_gets_every_worker(serve):
    assert [key for key, at in serve(CROWD, a_second, workers=32) if at == 0] == CROWD[:32]


@pytest.mark.parametrize("prefix", [(), ("deployments",)], ids=["plain keys", "keys with a kind"])
def test_a_neighbour_does_not_wait_for_workers_that_hang(serve, prefix):
    async def hanging(queue, key, _call):
        await asyncio.sleep(5)
        queue.add((*prefix, "shop", "web"))
        await asyncio.Future()

    calls = serve([(*prefix, *key) for key in CROWD], hanging, workers=4)
    assert calls[4:] == [((*prefix, "shop", "web"), 5)]


def test_an_urgent_key_and_a_timer_pass_the_rest_of_their_namespace(serve):
    async def reconcile(queue, key, call):
        await asyncio.sleep(1)
        if (key, call) == (CROWD[0], 1):
            queue.add(CROWD[400], urgent=True)
            return 0.5
        return None

    calls = serve(CROWD, reconcile, workers=1)
    assert [key for key, _ in calls[:4]] == [CROWD[0], CROWD[400], CROWD[0], CROWD[1]]


@pytest.mark.parametrize(("what", "place"), [("urgent", 2), ("half done", 2), ("not begun", 20)])
def test_a_retry_keeps_its_rank(serve, what, place):
    async def reconcile(queue, key, call):
        if (key, call) == (CROWD[0], 1):
            if what == "half done":
                queue.progressed(key)
            if what == "urgent":
                queue.add(key, urgent=True)
                return
        if key == CROWD[0] and call == 1 + (what == "urgent"):
            raise Unavailable(503, "away")
        await asyncio.sleep(1)

    keys = [key for key, _ in serve(CROWD[:20], reconcile, workers=1)][what == "urgent" :]
    assert keys.index(CROWD[0], 1) == place
