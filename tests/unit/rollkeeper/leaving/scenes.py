"""A DC `web` at rest, with two pods of `web-2`, and ways to vary it."""

import json
from dataclasses import replace

import msgspec

from apis import defaults, names, snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, StoredConfig
from controller.rollouts import revisions
from controller.summary.observation import Observation
from rollkeeper.leaving import proposal
from rollkeeper.leaving.deployments import PAUSED_BEFORE
from rollkeeper.leaving.surroundings import Surroundings
from tests.e2e.harness.builders import dc
from tests.unit.observations import TAG, A
from triggers.tags import Head

LABELS = {"app": "web", "deploymentconfig": "web", "deployment": "web-2"}
FROZEN = {"paused": True, "meta": {"annotations": {PAUSED_BEFORE: "false"}}}


def manifest(*, meta=None, **options):
    obj = dc(**{"replicas": 2, "tag": "web:latest", "image": A} | options)
    obj["metadata"] |= {"namespace": "shop", **(meta or {})}
    return obj


def config(**options):
    return msgspec.convert(defaults.default_config(manifest(**options)), DeploymentConfig)


def stored(version=2, status=None, **options):
    obj = manifest(**options) | {"status": {"latestVersion": version, **(status or {})}}
    obj["metadata"] |= {"uid": "u", "resourceVersion": "7"}
    return msgspec.json.decode(json.dumps(obj), type=StoredConfig)


def rc(version=2, phase="Complete", size=2, annotations=None, tracked=(), **options):
    source = stored(version, **options)
    obj = revisions.manifest(source, snapshot.read_config(source), tracked=tracked)
    obj["metadata"]["uid"] = f"rc{version}"
    obj["metadata"]["annotations"] |= {names.PHASE: phase, **(annotations or {})}
    obj["spec"]["replicas"] = size
    return obj


def thing(name, spec=None, *, owner="", **meta):
    owners = [{"kind": "Owner", "name": owner, "uid": owner, "controller": True}] if owner else []
    return {"metadata": {"name": name, "uid": name, "ownerReferences": owners, **meta}, "spec": spec or {}}


def pods(owner="rc2", **labels):
    return tuple(thing(name, owner=owner, labels=LABELS | labels) for name in ("a", "b"))


def autoscaler(kind="DeploymentConfig", name="web", **meta):
    version = "apps/v1" if kind == "Deployment" else "apps.openshift.io/v1"
    return thing("web", {"scaleTargetRef": {"apiVersion": version, "kind": kind, "name": name}}, **meta)


def around(source=None, controllers=None, head=A, **fields):
    controllers = (rc(1, size=0), rc()) if controllers is None else tuple(controllers)
    views = tuple(msgspec.convert(obj, Revision) for obj in controllers)
    seen = Observation(source or stored(), views, heads={TAG: Head(head)})
    return Surroundings("shop", "web", seen, **{"controllers": controllers, "pods": pods()} | fields)


def draft(scene=None):
    scene = scene or around()
    return proposal.draft(scene, scene.seen)


def recorded(scene, plan):
    saved = plan.config_map()
    saved["metadata"] |= {"uid": "c", "resourceVersion": "1"}
    return replace(scene, config_map=saved)
