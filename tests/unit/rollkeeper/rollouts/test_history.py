from rollkeeper.rollouts import history
from tests.unit.observations import A, B, rc, seen, stored


def test_a_diff_is_against_the_nearest_kept_revision_unless_told():
    observation = seen(stored(5), rc(1), rc(3, image=B), rc(5))
    changed = [line for line in history.detail(observation, 5).diff[2:] if line[0] in "+-"]
    assert [(line[0], line.split()[-1]) for line in changed] == [("-", B), ("+", A)]
    assert history.detail(observation, 5, against=1).diff == []
