import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import rolling
from strategies.rolling import Limits, Resize, Size, limits, step


def roll(desired, old, surge, unavailable, *, ready=True):
    """The writes of a rollout. `.` is a stall, which ends with every new pod available, if `ready`."""
    new, available, writes = 0, 0, []
    while True:
        bounds = limits(desired, surge, unavailable)
        resize = step(Size("N", new, available), [Size("O", old, old)], bounds, active="O")
        if resize:
            writes.append(f"{resize.name}{resize.replicas}")
            new, old = (resize.replicas, old) if resize.name == "N" else (new, resize.replicas)
        elif ready and available < new:
            available = new
            writes.append(".")
        else:
            return " ".join(writes), (new, old)


# A rollout that ends in a stall is Complete only after it: every desired pod must be available. So where
# OpenShift completes with no pod ready (8, 12 and 15), ours waits at the sizes shown, and then fails.
WORKED_CASES = {
    "1 one replica": (1, 1, "25%", "25%", "N1 . O0", (1, 1)),
    "2 two replicas": (2, 2, "25%", "25%", "N1 . O1 N2 . O0", (1, 2)),
    "3 three replicas": (3, 3, "25%", "25%", "N1 . O2 N2 . O1 N3 . O0", (1, 3)),
    "4 four replicas": (4, 4, "25%", "25%", "N1 O3 N2 . O1 N4 . O0", (2, 3)),
    "5 ten replicas": (10, 10, "25%", "25%", "N3 O8 N5 . O3 N10 . O0", (5, 8)),
    "6 one of each": (3, 3, 1, 1, "N1 O2 N2 . O0 N3 .", (2, 2)),
    "7 both round to zero": (3, 3, 0, "25%", "O2 N1 . O1 N2 . O0 N3 .", (1, 2)),
    "8 one replica, no surge": (1, 1, 0, "25%", "O0 N1 .", (1, 0)),
    "9 surge only": (4, 4, 2, 0, "N2 . O2 N4 . O0", (2, 4)),
    "10 unavailable only": (4, 4, 0, 2, "O2 N2 . O0 N4 .", (2, 2)),
    "11 full surge": (4, 4, "100%", 0, "N4 . O0", (4, 4)),
    "12 all unavailable": (4, 4, 0, "100%", "O0 N4 .", (4, 0)),
    "13 old is larger": (2, 6, "25%", "25%", "O2 N1 . O1 N2 . O0", (1, 2)),
    "14 old is smaller": (6, 2, "25%", "25%", "N6 . O0", (6, 2)),
    "15 old is empty": (3, 0, "25%", "25%", "N3 .", (3, 0)),
    "16 no replicas": (0, 3, "25%", "25%", "O0", (0, 0)),
}


@pytest.mark.parametrize("case", WORKED_CASES.values(), ids=WORKED_CASES)
def test_worked_cases(case):
    desired, old, surge, unavailable, writes, never_ready = case
    assert roll(desired, old, surge, unavailable) == (writes, (desired, 0))
    assert roll(desired, old, surge, unavailable, ready=False)[1] == never_ready


FOUR = Limits(desired=4, floor=3, ceiling=5)
STEPS = {
    "a superseded RC's dead pods go before the good RC's": (
        (Size("new", 0, 0), [Size("good", 3, 3), Size("bad", 2, 0)], FOUR, {}),
        Resize("bad", 0),
    ),
    "and so do its live ones": (
        (Size("new", 1, 1), [Size("good", 2, 2), Size("half", 2, 2)], FOUR, {}),
        Resize("half", 0),
    ),
    "a broken old revision does not block": (
        (Size("new", 1, 0), [Size("good", 4, 0)], FOUR, {}),
        Resize("good", 3),
    ),
    "a failed RC's live pods stay until the good RC is back": (
        (Size("good", 2, 0), [Size("failed", 3, 3)], FOUR, {}),
        None,
    ),
    "a scale-up grows the good RC first": (
        (Size("new", 1, 0), [Size("good", 2, 2)], FOUR, {"backfill": True}),
        Resize("good", 3),
    ),
    "a scale-down shrinks the target first": (
        (Size("new", 6, 6), [Size("good", 2, 2)], FOUR, {}),
        Resize("new", 4),
    ),
    "an RC whose status predates its scale-down is not grown": (
        (Size("new", 2, 2, True), [], FOUR, {}),
        None,
    ),
    "a canary stops at its share": (
        (Size("new", 1, 1), [Size("good", 3, 3)], FOUR, {"cap": 1, "keep": 3}),
        None,
    ),
}


@pytest.mark.parametrize(("arguments", "expected"), STEPS.values(), ids=STEPS)
def test_single_steps(arguments, expected):
    target, others, bounds, options = arguments
    assert step(target, others, bounds, active="good", **options) == expected


sizes = st.tuples(st.integers(0, 8), st.integers(0, 8)).map(lambda pair: (max(pair), min(pair)))


@given(
    st.lists(sizes, min_size=2, max_size=4),
    st.integers(0, 8),
    st.integers(0, 3),
    st.integers(0, 3),
    st.booleans(),
)
def test_from_any_state_it_keeps_the_limits_and_reaches_the_target(
    start, desired, surge, unavailable, backfill
):
    state = {str(index): Size(str(index), *size) for index, size in enumerate(start)}
    bounds = limits(desired, surge, unavailable)
    for _ in range(100):
        target, *others = state.values()
        resize = step(target, others, bounds, active="1", backfill=backfill and not target.available)
        if resize is None and target.available == target.replicas:
            break
        if resize is None:
            state["0"] = Size("0", target.replicas, target.replicas)
            continue
        before = state[resize.name]
        after = state[resize.name] = Size(
            resize.name, resize.replicas, min(before.available, resize.replicas)
        )
        assert after.replicas < before.replicas or sum(s.replicas for s in state.values()) <= bounds.ceiling
        assert after.available == before.available or sum(s.available for s in state.values()) >= bounds.floor
    assert [size.replicas for size in state.values()] == [desired] + [0] * (len(start) - 1)


WALKS = {
    "plain": (10, (0, 0), 10, {}, [("new", 3), ("old", 8), ("new", 5)]),
    "backfill": (20, (5, 0), 8, {"backfill": True}, [("old", 15), ("new", 10)]),
    "cap": (10, (0, 0), 10, {"cap": 2, "keep": 8}, [("new", 2), ("old", 8)]),
    "keep": (10, (2, 2), 8, {"cap": 2, "keep": 8}, []),
    "without keep": (10, (2, 2), 8, {"cap": 2}, [("old", 6)]),
}


@pytest.mark.parametrize(("desired", "new", "old", "options", "resizes"), WALKS.values(), ids=WALKS)
def test_the_walks_in_the_docstring(desired, new, old, options, resizes):
    sizes, made = {"new": rolling.Size("new", *new), "old": rolling.Size("old", old, old)}, []
    bounds = rolling.limits(desired, "25%", "25%")
    while resize := rolling.step(sizes["new"], [sizes["old"]], bounds, active="old", **options):
        made.append((resize.name, resize.replicas))
        available = min(resize.replicas, sizes[resize.name].available)
        sizes[resize.name] = rolling.Size(resize.name, resize.replicas, available)
    assert made == resizes
