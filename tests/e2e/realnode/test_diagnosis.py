"""The causes that the controller names, from what a real kubelet reports."""

from tests.e2e.harness import condition, eventually
from tests.e2e.realnode.apps import PROBE, busybox_dc


def test_a_stuck_rollout_names_its_cause(ns):
    absent = f"{ns.sandbox.registry}/{ns.name}/absent:1"
    from_secret = {"envFrom": [{"secretRef": {"name": "absent"}}]}
    mount = {"volumeMounts": [{"name": "keys", "mountPath": "/keys"}]}
    volumes = {"volumes": [{"name": "keys", "secret": {"secretName": "absent"}}]}
    # In one test, so that the kubelet's back-offs pass side by side.
    cases = {
        "pull": ({"fields": {"image": absent}}, [f"1 of 1 pods: ImagePullBackOff, cannot pull {absent}"]),
        # Without a probe the kubelet can call it Ready for a moment, and the rollout completes.
        "crash": (
            {"script": "exit 3", "fields": {"readinessProbe": PROBE}},
            ["1 of 1 pods: CrashLoopBackOff, exit code 3"],
        ),
        "probe": ({"fields": {"readinessProbe": PROBE}}, ["readiness probe failing", "connection refused"]),
        "env": ({"fields": from_secret}, ['CreateContainerConfigError, secret "absent" not found']),
        "volume": (
            {"fields": mount, "pod_spec": volumes},
            ["ContainerCreating", 'secret "absent" not found'],
        ),
    }
    for name, (options, _) in cases.items():
        ns.create(busybox_dc(ns, name, **options))

    def message_with(name, phrases):
        message = condition(ns.get("dc", name), "Progressing")["message"]
        assert all(phrase in message for phrase in phrases), message
        return message

    for name, (_, phrases) in cases.items():
        print(
            eventually(
                lambda name=name, phrases=phrases: message_with(name, phrases), f"the cause on dc/{name}"
            )
        )
