"""`apply` tells of pods that the namespace will refuse, whatever the user's rights."""

from tests.e2e.harness import container, dc

ENFORCE, WARN = (f"pod-security.kubernetes.io/{mode}" for mode in ("enforce", "warn"))
HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
NET_ADMIN = [container(securityContext={"capabilities": {"add": ["NET_ADMIN"]}})]


def apply(ns, *objects, flags=("--strict",)):
    manifests = {"apiVersion": "v1", "kind": "List", "items": list(objects)}
    return ns.rollkeeper("apply", *flags, "-f", "-", input=manifests, check=False)


def cron_job():
    job = {"template": {"spec": {"containers": NET_ADMIN, "restartPolicy": "Never"}}}
    spec = {"schedule": "@yearly", "jobTemplate": {"spec": job}}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec}


def test_strict_stops_before_any_write_and_a_dry_run_warns(ns):
    guarded = ns.cluster.namespace(labels={ENFORCE: "baseline", WARN: "privileged"})
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}
    config = dc(containers=NET_ADMIN, params={"pre": HOOK}, pod_spec={"serviceAccountName": "web"})
    stopped = apply(guarded, account, config, cron_job())
    assert (stopped.returncode, stopped.stdout, guarded.find("sa", "web")) == (1, "", None)
    assert "will refuse its pods and the pod of its pre hook: non-default capabilities" in stopped.stderr
    assert 'CronJob/nightly: Pod Security "baseline:latest" will refuse' in stopped.stderr
    tried = apply(guarded, config, flags=["--dry-run"])
    assert tried.returncode == 0 and f"{ENFORCE}=privileged" in tried.stderr


def test_a_level_that_only_warns_stops_nothing(ns):
    lenient = ns.cluster.namespace(labels={WARN: "baseline"})
    applied = apply(lenient, cron_job())
    assert (applied.returncode, applied.stderr.count("would violate PodSecurity")) == (0, 1)


def test_no_right_on_pods_is_needed(ns):
    guarded = ns.cluster.namespace(labels={ENFORCE: "baseline"})
    kinds = {"apiGroups": ["apps.openshift.io", "batch"], "resources": ["deploymentconfigs", "cronjobs"]}
    user = guarded.as_account("ci", rules=[kinds | {"verbs": ["get", "create", "patch"]}])
    stopped = apply(user, dc(containers=NET_ADMIN), cron_job())
    assert (stopped.returncode, stopped.stderr.count("may refuse its pods: non-default capabilities")) == (
        1,
        2,
    )


def test_a_namespace_of_the_same_input_is_judged_by_its_new_labels(ns):
    metadata = {"name": ns.name, "labels": {ENFORCE: "baseline"}}
    stopped = apply(
        ns, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, dc(containers=NET_ADMIN)
    )
    assert stopped.returncode == 1 and f"nothing after Namespace/{ns.name} was applied" in stopped.stderr
    assert ns.find("dc", "web") is None
