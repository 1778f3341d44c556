"""Scaling, pausing, cancelling, test mode, history and ownership."""

from tests.e2e.harness import condition, dc, eventually, phase

CONFIG_NAME = "openshift.io/deployment-config.name"
CANCEL = {"openshift.io/deployment.cancelled": "true"}


def stuck_at_version_2(ns, replicas):
    ns.create(dc("web", replicas=replicas))
    ns.wait_complete("web", 1)
    ns.set_env("web", SANDBOX_BEHAVIOR="never-ready")
    eventually(lambda: ns.pods("web", 2))


def test_scaling_mid_rollout_and_after_a_failure_grows_the_good_revision(ns):
    """Field case 9."""
    stuck_at_version_2(ns, 2)
    ns.scale("web", 5)
    eventually(lambda: ns.sizes("web"), equals={1: 4, 2: 3})
    ns.annotate("rc", "web-2", CANCEL)
    eventually(lambda: ns.sizes("web"), equals={1: 5, 2: 0})
    for replicas in (2, 5):
        ns.scale("web", replicas)
        eventually(lambda: ns.sizes("web"), equals={1: replicas, 2: 0})
    assert ns.settle("web")["status"]["latestVersion"] == 2


def test_an_autoscaler_can_target_a_config(ns):
    ns.create(dc("web", replicas=1))
    ns.wait_complete("web", 1)
    assert ns.get("dc", "web", subresource="scale")["status"]["selector"] == "app=web,deploymentconfig=web"
    target = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5}
    ns.create(
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "web"},
            "spec": spec,
        }
    )
    eventually(lambda: ns.sizes("web"), equals={1: 3})


def test_scaling_an_rc_by_hand_is_undone(ns):
    ns.create(dc("web", replicas=2))
    ns.wait_complete("web", 1)
    ns.scale("web-1", 5, kind="rc")
    eventually(lambda: ns.sizes("web"), equals={1: 2})
    eventually(lambda: ns.events("web", reason="ReplicationControllerScaled"))


def test_paused_holds_revisions_back_but_still_scales(ns):
    """Upstream scenario 14."""
    ns.create(dc("web", paused=True))
    ns.wait_condition("web", "Progressing", reason="DeploymentConfigPaused")
    assert ns.revisions("web") == []
    ns.patch("dc", "web", {"spec": {"paused": False}})
    ns.wait_complete("web", 1)

    ns.patch("dc", "web", {"spec": {"paused": True}})
    ns.set_env("web", A="1")
    ns.set_env("web", B="2")
    ns.scale("web", 2)
    ns.settle("web")
    assert ns.sizes("web") == {1: 2}
    ns.patch("dc", "web", {"spec": {"paused": False}})
    ns.wait_complete("web", 2)
    assert ns.settle("web")["status"]["latestVersion"] == 2


def test_a_rollout_that_timed_out_can_be_retried(ns):
    secret = {"envFrom": [{"secretRef": {"name": "db"}}]}
    manifest = dc("web", params={"timeoutSeconds": 8})
    manifest["spec"]["template"]["spec"]["containers"][0] |= secret
    ns.create(manifest)
    ns.wait_failed("web", 1)
    ns.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}})
    ns.annotate("rc", "web-1", {"openshift.io/deployment.phase": "New"})
    ns.wait_complete("web", 1)


def test_test_mode_scales_back_to_nothing(ns):
    """Upstream scenario 4."""
    ns.create(dc("web", replicas=2, test=True))
    assert ns.wait_complete("web", 1)["spec"]["replicas"] == 0
    ns.scale("web", 1)
    ns.settle("web")
    assert ns.sizes("web") == {1: 0}
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    peaks = {}
    for change in ns.recorder.history().changes:
        if change.kind == "rc":
            name = change.obj["metadata"]["name"]
            peaks[name] = max(peaks.get(name, 0), change.obj["status"].get("availableReplicas", 0))
    assert (peaks, ns.sizes("web")) == ({"web-1": 2, "web-2": 1}, {1: 0, 2: 0})


def test_history_is_pruned_to_its_limit(ns):
    """Upstream scenario 19."""
    ns.create(dc("web", revisionHistoryLimit=3))
    for version in range(1, 11):
        ns.wait_complete("web", version)
        ns.set_env("web", V=str(version))
    ns.wait_complete("web", 11)
    eventually(lambda: list(ns.sizes("web")), equals=[8, 9, 10, 11])


def test_the_ignore_annotation_leaves_the_rc_in_new(ns):
    """Upstream scenario 21."""
    manifest = dc("web")
    manifest["metadata"]["annotations"] = {"deploy.openshift.io/deployer-pod.ignore": "true"}
    ns.create(manifest)
    ns.wait_condition("web", "Progressing", reason="NewReplicationControllerCreated")
    ns.settle("web")
    assert (ns.phases("web"), ns.sizes("web")) == ({1: "New"}, {1: 0})


def test_the_label_decides_ownership_and_deletion_cascades(ns):
    """Upstream scenario 22."""
    ns.create(dc("web", replicas=3))
    ns.wait_complete("web", 1)

    def state():
        owners = ns.get("rc", "web-1")["metadata"].get("ownerReferences", [])
        status = ns.get("dc", "web")["status"]
        return len(owners), status["availableReplicas"], status["unavailableReplicas"]

    for label in ("elsewhere", None):
        ns.patch("rc", "web-1", {"metadata": {"labels": {CONFIG_NAME: label}}})
        eventually(state, equals=(0, 0, 0))
        ns.wait_condition("web", "Progressing", reason="ReplicationControllerCreateError")
        ns.patch("rc", "web-1", {"metadata": {"labels": {CONFIG_NAME: "web"}}})
        eventually(state, equals=(1, 3, 0))
    ns.delete("dc", "web")
    eventually(lambda: ns.list("rc") + ns.list("pod"), equals=[])


def test_a_config_made_again_over_its_orphans_takes_them_back(ns):
    """Upstream scenario 27."""
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    spec = ns.set_env("web", A="1")["spec"]
    ns.wait_complete("web", 2)
    (pod,) = eventually(lambda: len(pods := ns.pods("web")) == 1 and pods)
    ns.delete("dc", "web", propagationPolicy="Orphan")
    eventually(lambda: ns.find("dc", "web") is None)
    assert [rc["metadata"].get("ownerReferences", []) for rc in ns.revisions("web")] == [[], []]

    ns.create(dc("web") | {"spec": spec})
    config = ns.settle("web")
    assert (config["status"]["latestVersion"], config["status"]["availableReplicas"]) == (2, 1)
    assert condition(config, "Progressing")["reason"] == "NewReplicationControllerAvailable"
    assert ns.pods("web")[0]["metadata"]["uid"] == pod["metadata"]["uid"]
    ns.scale("web", 3)
    eventually(lambda: ns.sizes("web"), equals={1: 0, 2: 3})
    ns.set_env("web", A="2")
    ns.wait_complete("web", 3)


def test_a_deleted_latest_rc_is_made_again_under_its_version(ns):
    ns.create(dc("web"))
    uid = ns.wait_complete("web", 1)["metadata"]["uid"]
    ns.delete("rc", "web-1", propagationPolicy="Background")
    eventually(lambda: (rc := ns.get("rc", "web-1"))["metadata"]["uid"] != uid and phase(rc) == "Complete")
    assert ns.settle("web")["status"]["latestVersion"] == 1
