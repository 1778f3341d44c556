"""Rollouts with hooks, and the proof that each happened exactly once."""

from apis import names
from tests.e2e.harness.builders import dc

HOOK_POINTS = {"Rolling": ("pre", "post"), "Recreate": ("pre", "mid", "post")}


def hooked_dc(name="web", *, strategy="Rolling", params=None, **options):
    """A DC with an `execNewPod` hook at each point that its strategy has."""
    hook = {"failurePolicy": "Abort", "execNewPod": {"containerName": "app", "command": ["migrate"]}}
    hooks = dict.fromkeys(HOOK_POINTS[strategy], hook)
    return dc(name, strategy=strategy, params=hooks | (params or {}), **options)


def assert_rolled_out_once(ns, name, version):
    """`version` completes and is the last, no RC was made twice, and each hook of each RC had one pod."""
    ns.wait_complete(name, version)
    config = ns.settle(name)
    versions = range(1, version + 1)
    assert config["status"]["latestVersion"] == version
    assert ns.phases(name) == dict.fromkeys(versions, "Complete")
    assert ns.sizes(name) == dict.fromkeys(versions, 0) | {version: config["spec"]["replicas"]}

    strategy = config["spec"]["strategy"]
    params = strategy[f"{strategy['type'].lower()}Params"]
    revisions = [names.revision_name(name, number) for number in versions]
    hooks = [names.hook_pod_name(rc, at) for rc in revisions for at in ("pre", "mid", "post") if at in params]
    made, last = {}, {}
    for change in ns.recorder.history().changes:
        meta = change.obj["metadata"]
        labels = meta.get("labels", {})
        if labels.get(names.DEPLOYER_POD_FOR, meta["name"]) in revisions:
            made[meta["uid"]], last[meta["name"]] = meta["name"], meta
    assert sorted(made.values()) == sorted(revisions + hooks)
    assert not [hook for hook in hooks if last[hook].get("finalizers")]
    assert not [
        pod for pod in ns.list("pod", names.REHEARSAL_FOR) if pod["metadata"]["name"].startswith(f"{name}-")
    ]
