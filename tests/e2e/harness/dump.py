"""What a failed test prints about its cluster."""

import json

import urllib3

from apis import names
from rollkeeper.sandbox.client import ApiError
from tests.e2e.harness import reading


def cluster(cluster):
    lines = []
    for namespace in cluster.namespaces:
        lines.append(f"== namespace {namespace.name}")
        try:
            lines += _namespace(namespace)
        except (ApiError, urllib3.exceptions.HTTPError) as error:
            lines.append(f"cannot read it: {error}")
    for controller in cluster.controllers:
        lines += [f"== {controller.name} (running: {controller.running})", controller.log_tail(40)]
    for name in ("controller", "gateway", "node"):
        process = cluster.sandbox.process(name)
        # These logs are shared with other tests.
        log = process.log_tail(5000).splitlines()
        ours = [line for line in log if any(namespace.name in line for namespace in cluster.namespaces)]
        if shown := ours[-40:] if ours and process.running else log[-15:]:
            lines += [f"== the sandbox's {name} (running: {process.running})", *shown]
    return "\n".join(lines)


def _namespace(namespace):
    for kind in ("dc", "is"):
        for obj in namespace.list(kind):
            yield f"{kind}/{obj['metadata']['name']} generation={obj['metadata']['generation']}"
            yield from (f"  {part}: {json.dumps(obj.get(part))[:2500]}" for part in ("spec", "status"))
    for rc in namespace.list("rc"):
        notes = {
            key.rpartition("/")[2]: value
            for key, value in rc["metadata"].get("annotations", {}).items()
            if key not in (names.SNAPSHOT, names.CONFIG_NAME, names.VERSION)
        }
        sizes = f"replicas={rc['spec']['replicas']} available={rc['status'].get('availableReplicas', 0)}"
        yield f"rc/{rc['metadata']['name']} {sizes} image={reading.image_of(rc)} {notes}"
    for pod in namespace.list("pod")[:30]:
        states = [status["state"] for status in pod["status"].get("containerStatuses", [])]
        state = "Terminating" if pod["metadata"].get("deletionTimestamp") else pod["status"]["phase"]
        yield f"pod/{pod['metadata']['name']} {state} ready={reading.is_ready(pod)} {str(states)[:300]}"
    for event in namespace.events()[-30:]:
        yield f"event {event['involvedObject'].get('name')} {event.get('reason')}: {event.get('message')}"
