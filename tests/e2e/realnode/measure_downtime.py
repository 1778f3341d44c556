"""For `make bench`: how long requests fail when Recreate moves to a large new image. Run only by name."""

import json
import os

from tests.e2e.harness import container, dc, eventually
from tests.e2e.realnode.apps import PROBE, expose
from tests.e2e.realnode.load import Load
from tests.e2e.realnode.node import images

ROUNDS = 5
MEGABYTES = 300
MARK = "DOWNTIME "


def push(ns, text, megabytes=0):
    """Random bytes, so that the node has no layer of it and nothing compresses."""
    files = {"www/index.html": text.encode(), "ballast": os.urandom(megabytes * 10**6)}
    repository = f"{ns.sandbox.registry}/{ns.name}/web"
    return f"{repository}@{images.push(ns.sandbox, f'{repository}:{text}', files)}"


def test_downtime(ns):
    def pod_spec(image):
        return {"containers": [container(image=image, readinessProbe=PROBE)]}

    first = pod_spec(push(ns, "first"))
    config = dc("ours", replicas=2, strategy="Recreate", containers=first["containers"])
    labels = {"app": "theirs"}
    template = {"metadata": {"labels": labels}, "spec": first}
    spec = {
        "replicas": 2,
        "selector": {"matchLabels": labels},
        "strategy": {"type": "Recreate"},
        "template": template,
    }
    ns.create(config)
    ns.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "theirs"}, "spec": spec})
    contestants = {"Rollkeeper": ("dc", "ours"), "Deployment": (("apps/v1", "Deployment"), "theirs")}
    addresses = {name: expose(ns, name) for _, name in contestants.values()}

    seconds = {contestant: [] for contestant in contestants}
    for number in range(ROUNDS):
        for contestant in sorted(contestants, reverse=bool(number % 2)):
            kind, name = contestants[contestant]
            text = f"{name}-{number}"
            change = {"spec": {"template": {"spec": pod_spec(push(ns, text, MEGABYTES))}}}
            with Load(addresses[name], clients=4, timeout_seconds=0.5) as load:
                ns.patch(kind, name, change)
                load.wait_for_only(text)
            served = [(answer.sent_at, answer.body) for answer in load.answers if not answer.failure]
            last_old = max(sent_at for sent_at, body in served if body != text)
            seconds[contestant].append(min(sent_at for sent_at, body in served if body == text) - last_old)
            eventually(lambda kind=kind, name=name: ns.get(kind, name)["status"]["availableReplicas"] == 2)
    assert all(gap > 0 for gaps in seconds.values() for gap in gaps), "the two revisions overlapped"
    print(f"\n{MARK}{json.dumps(seconds)}")
