from controller.kube.leader import Scope
from rollkeeper.doctor import rights
from rollkeeper.doctor.installation import Controller


def test_a_controller_for_some_namespaces_needs_no_cluster_wide_right():
    needed = list(rights.of_controller(Controller("ops", "a", Scope(namespaces=("shop",)), "pod", None)))
    assert {right.namespace for right in needed} == {"shop", "ops"}


def test_only_a_controller_that_serves_routes_needs_their_rights():
    def needed(**scope):
        return set(map(str, rights.of_controller(Controller("ops", "a", Scope(**scope), "pod", None))))

    added = needed(route_domain="apps.test") - needed()
    assert {"patch routes/status", "create ingresses"} <= added
    assert not {"create routes", "patch apiservices"} & added


def test_a_controller_for_some_namespaces_reads_the_rules_of_its_own_too():
    needed = set(map(str, rights.of_controller(Controller("ops", "a", Scope(("shop",)), "pod", None))))
    assert {
        "watch releaserules in ops",
        "patch releaserules/status in ops",
        "watch releaserules in shop",
        "patch notifiers/status in ops",
        "list secrets in ops",
    } <= needed


def test_only_a_controller_that_tracks_config_needs_those_rights():
    def needed(**scope):
        return set(
            map(str, rights.of_tracking(Controller("ops", "a", Scope(("shop",), **scope), "pod", None)))
        )

    assert needed() == set()
    assert {"watch configmaps in shop", "create secrets in shop"} <= needed(track_config=True)
