"""A DC and its RCs as a command would read them."""

import json

import msgspec

from apis import names, reasons, snapshot
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from apis.releaseholds import HoldReason, ReleaseHold
from apis.route import Route
from controller.summary.observation import Observation
from triggers.tags import Head, TagRef

A, B = (f"registry.invalid/shop/web@sha256:{letter * 64}" for letter in "ab")
TAG = TagRef("shop", "web", "latest")
COMPLETE = ("True", reasons.COMPLETE, "")
FAILED = ("False", reasons.FAILED, "")
NO_IMAGE = ("Unknown", reasons.WAITING_FOR_IMAGE, "waiting for an image")
REQUEST = {"uid": "u", "version": 2, "latest": True}
HOLD = {names.REJECTED_IMAGES: json.dumps({str(TAG): B})}
DUE_BUT_HELD = ("Unknown", reasons.HELD, "a rollout is due, but it is frozen")
FROZEN = ReleaseHold(HoldReason.FREEZE, "freeze", "it is frozen", "2100-01-01T00:00:00Z")


def unsigned(image=B, **fields):
    fields = {"tag": str(TAG), "image": image, "automatic": True, **fields}
    return ReleaseHold(HoldReason.SIGNATURE, "signed", "it is not signed", **fields)


def stored(version=1, condition=COMPLETE, *, image=A, generation=1, annotations=None, source="shop", **spec):
    origin = {"kind": "ImageStreamTag", "name": "web:latest", "namespace": source}
    params = {"automatic": True, "containerNames": ["app"], "from": origin}
    pod = {"containers": [{"name": "app", "image": image}]}
    spec = {
        "replicas": 2,
        "selector": {"app": "web"},
        "triggers": [{"type": "ImageChange", "imageChangeParams": params}],
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod},
        **spec,
    }
    progressing = dict(zip(("status", "reason", "message"), condition, strict=True), type="Progressing")
    status = {
        "latestVersion": version,
        "observedGeneration": 1,
        "conditions": [progressing],
        "details": {"message": "image change"},
        "lastTriggeredImages": [{"namespace": source, "name": "web:latest", "image": image}],
    }
    meta = {"name": "web", "namespace": "shop", "uid": "u", "generation": generation}
    body = {"metadata": meta | {"annotations": annotations or {}}, "spec": spec, "status": status}
    return msgspec.json.decode(json.dumps(body), type=StoredConfig)


def rc(version=1, phase="Complete", *, image=A, replicas=0, cancelled=False, reason="", **progress):
    annotations = {
        names.VERSION: str(version),
        names.PHASE: phase,
        names.SNAPSHOT: snapshot.encode(stored(version, image=image)),
        names.PROGRESS: json.dumps(progress),
        **({names.CANCELLED: "true"} if cancelled else {}),
        **({names.STATUS_REASON: reason} if reason else {}),
    }
    meta = {"name": f"web-{version}", "uid": f"rc{version}", "annotations": annotations}
    body = {"metadata": meta, "spec": {"replicas": replicas}, "status": {"availableReplicas": replicas}}
    return msgspec.convert(body, Revision)


def seen(config, *revisions, head=None, pods=None):
    return Observation(config, revisions, pods, {} if head is None else {TAG: Head(head, "it is empty")})


def holding(config, *holds, conditions=()):
    """`config` with what the controller would publish."""
    status = msgspec.structs.replace(
        config.status, release_holds=holds, conditions=(*config.status.conditions, *conditions)
    )
    return msgspec.structs.replace(config, status=status)


def serving(config, pods=2):
    return msgspec.structs.replace(
        config, status=msgspec.structs.replace(config.status, available_replicas=pods)
    )


def plain(lines):
    return [line.plain for line in lines]


def route(name="web", status="True", reason="", message="", *, namespace="shop", judged=None, **spec):
    """`status` is that of `Admitted`, or None for no entry. `judged` is the entry's host, if it differs."""
    spec = {"host": f"{name}.test", "to": {"name": "web"}, **spec}
    condition = {"type": "Admitted", "status": status, "reason": reason, "message": message}
    entry = {"host": judged or spec["host"], "routerName": "rollkeeper", "conditions": [condition]}
    meta = {"name": name, "namespace": namespace, "creationTimestamp": "1970-01-01T00:16:40Z"}
    return msgspec.convert(
        {"metadata": meta, "spec": spec, "status": {"ingress": [entry] if status else []}}, Route
    )
