"""A real HTTP application: its images, its DC and its Service."""

from tests.e2e.harness import container, dc
from tests.e2e.realnode.node import images

PORT = 8080
PROBE = {"httpGet": {"path": "/", "port": PORT}, "periodSeconds": 1, "timeoutSeconds": 5}


def push_app(ns, text, tag="web:latest", *, broken=False):
    """Push an image that answers `text`, or 404 if it is `broken`. Return its reference by digest."""
    repository = f"{ns.sandbox.registry}/{ns.name}/{tag.partition(':')[0]}"
    files = {"www/other.html" if broken else "www/index.html": text.encode()}
    return f"{repository}@{images.push(ns.sandbox, f'{ns.sandbox.registry}/{ns.name}/{tag}', files)}"


def web_dc(name="web", **options):
    """A DC that follows `<name>:latest`. Takes the options of the harness's `dc`."""
    # Like any server behind a Service, it must outlast its removal from kube-proxy's rules.
    app = container(image=" ", readinessProbe=PROBE, lifecycle={"preStop": {"sleep": {"seconds": 8}}})
    return dc(name, tag=f"{name}:latest", containers=[app], **options)


def busybox_dc(ns, name="web", *, script="echo serving; sleep 3600", fields=None, **options):
    """A DC that runs a shell script and needs no ImageStream. `fields` go into the container."""
    app = container(image=ns.sandbox.busybox_image, command=["sh", "-c", script]) | (fields or {})
    pod_spec = {"terminationGracePeriodSeconds": 1, **options.pop("pod_spec", {})}
    return dc(name, containers=[app], pod_spec=pod_spec, **options)


def hook(script, policy="Abort", **fields):
    command = ["sh", "-c", script]
    return {"failurePolicy": policy, "execNewPod": {"containerName": "app", "command": command, **fields}}


def expose(ns, name="web", selector=None, **fields):
    """Create a Service and return its (address, port). `fields` go into its spec."""
    spec = {"selector": selector or {"app": name}, "ports": [{"port": 80, "targetPort": PORT}], **fields}
    service = ns.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    return service["spec"]["clusterIP"], 80


def held_hook():
    """A hook that runs until `release_hook`."""
    return hook("trap exit TERM; echo hook started; until [ -e /go ]; do sleep 0.2; done")


def release_hook(ns, pod):
    # The hook may exit, and take this command with it, before the command reports.
    ns.kubectl("exec", pod, "--", "touch", "/go", check=False)
