import msgspec

from apis import names, snapshot
from apis.deploymentconfig import TrackedConfig
from controller.summary import report
from rollkeeper.rollouts import history, rendering
from tests.unit.observations import A, B, plain, rc, seen, stored


def test_a_diff_is_against_the_nearest_kept_revision_unless_told():
    observation = seen(stored(5), rc(1), rc(3, image=B), rc(5))
    changed = [line for line in history.detail(observation, 5).diff[2:] if line[0] in "+-"]
    assert [(line[0], line.split()[-1]) for line in changed] == [("-", B), ("+", A)]
    assert history.detail(observation, 5, against=1).diff == []


def tracking(version, image, *changed):
    pod = {"containers": [{"name": "app", "image": "web", "envFrom": [{"secretRef": {"name": "login"}}]}]}
    config = stored(version, triggers=[], template={"metadata": {"labels": {"app": "web"}}, "spec": pod})
    resolved = {"app": snapshot.ResolvedName("web", image)}
    tracked = [TrackedConfig("Secret", "login", f"login-copy{version}", changed)]
    revision = rc(version)
    revision.metadata.annotations[names.SNAPSHOT] = snapshot.encode(
        config, resolved, tracked, {"app": f"1.{version}.0"}
    )
    return revision


def test_a_diff_has_the_resolved_images_but_no_name_of_a_copy():
    detail = history.detail(seen(stored(2), tracking(1, A), tracking(2, B, "password")), 2)
    changed = [line for line in detail.diff[2:] if line[0] in "+-"]
    assert [(line[0], line.split()[-1]) for line in changed] == [("-", A), ("+", B)]
    assert b"login-copy" not in msgspec.json.encode(detail)
    assert "  Changed: Secret login: password" in plain(rendering.revision_detail(detail))


def test_the_table_has_the_chosen_tags_and_the_changed_keys():
    reports = [report.of_revision(each) for each in (tracking(1, A), tracking(2, A, "password", "user"))]
    _, first, second, _, remark = plain(rendering.history(reports, 0))
    assert first.endswith("(tag 1.1.0)") and second.endswith("(tag 1.2.0)")
    assert remark == "web-2 changed Secret login: password, user"
