"""Asks the API server what it makes of a pod template, by a dry run of an RC.

The run is under the gateway's own account, since who may write a DC need have no rights on RCs. The user
learns only what the server says of their own template, never the RC that admission would make of it.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp
import msgspec

from apis import defaults, imageref, names, podrules, podspec, shapes
from apis.loose import Json, mapping, mappings, text, without_nulls
from apis.shapes import FieldError
from controller.gateway import work
from controller.gateway.calls import Call
from controller.gateway.upstream import Upstream, decoded
from controller.kube import warnings
from controller.kube.errors import ApiError
from controller.kube.resources import REVISIONS

_TEMPLATE = "spec.template"
_STAND_IN_IMAGE = "registry.invalid/placeholder@sha256:" + "0" * 64
_DRY_RUN = {"dryRun": "All", "fieldValidation": "Warn"}
# Well within the time that the API server gives the user's own request.
_TIMEOUT = aiohttp.ClientTimeout(total=10)
# An RC's errors leave `metadata` out of these two paths.
_BARE_METADATA = re.compile(r"^spec\.template\.(?=labels|annotations)")


@dataclass(frozen=True)
class Findings:
    errors: tuple[FieldError, ...] = ()
    unknown: tuple[str, ...] = ()
    """The paths of fields that a pod template does not have."""
    warnings: tuple[str, ...] = ()


async def review(upstream: Upstream, call: Call, config: Json, stored: Json | None) -> Findings:
    """What a write adds: a fault that came in through `direct` blocks no other edit."""
    if not await work.run(_needs_review, config, stored):
        return Findings()
    for task in call.early_dry_runs:
        await task
    found = await _ask(upstream, call, config)
    if not (stored and (found.errors or found.unknown)) or await work.run(_is_malformed, stored):
        return found
    known = await _ask(upstream, call, stored)
    return await work.run(_added, found, known)


@contextmanager
def asking_ahead(upstream: Upstream, call: Call, guess: Json | None) -> Iterator[None]:
    """Starts the dry run that `review` will want, if the DC comes out as guessed."""

    async def ask(config: Json) -> None:
        if await work.run(_needs_review, config, None):
            await _dry_run(upstream, call, config)

    if guess:
        call.early_dry_runs.append(asyncio.create_task(ask(guess)))
    try:
        yield
    finally:
        for task in call.early_dry_runs:
            task.cancel()


def _needs_review(config: Json, stored: Json | None) -> bool:
    template = _template(config)
    return bool(template) and not (stored and template == _template(stored)) and not _is_malformed(config)


def _added(found: Findings, known: Findings) -> Findings:
    errors, unknown = set(known.errors), set(known.unknown)
    return Findings(
        tuple(error for error in found.errors if error not in errors),
        tuple(field for field in found.unknown if field not in unknown),
        found.warnings,
    )


def in_place_of_ours(
    ours: list[FieldError], theirs: tuple[FieldError, ...], config: Json
) -> list[FieldError]:
    """The server's errors, and those of ours that are no copy of its rules."""
    if not theirs:
        return ours
    template = podspec.default_template(_template(config))
    every = {text(container.get("name")) for container in podspec.containers_of(template)}
    copied = set(podrules.check_template(template, every, _TEMPLATE))
    return [*(error for error in ours if error not in copied), *theirs]


def trial(config: Json) -> Json:
    """An RC with the DC's template, valid in all else. Its labels let the same policies match it."""
    template, own = _template(config), {names.REVISION_LABEL: "dry-run"}
    metadata = template.setdefault("metadata", {})
    metadata["labels"] = metadata.get("labels", {}) | own
    for container in podspec.containers_of(template):
        container["image"] = container.get("image", "").strip() or _STAND_IN_IMAGE
    labels = without_nulls(mapping(mapping(config.get("metadata")).get("labels")))
    return {
        "apiVersion": REVISIONS.api_version,
        "kind": REVISIONS.kind,
        "metadata": {"generateName": "dry-run-", "labels": labels},
        "spec": {"replicas": 0, "selector": own, "template": template},
    }


def judge(config: Json, code: int, status: Json, said: list[str]) -> Findings:
    """Of the answer to `trial(config)`: its code, the Status of a refusal, and its warnings."""
    unknown = tuple(filter(None, map(warnings.unknown_field, said)))
    others = tuple(warning for warning in said if not warnings.unknown_field(warning))
    message = text(status.get("message"))
    errors = tuple(
        FieldError(_BARE_METADATA.sub(f"{_TEMPLATE}.metadata.", field), _steady(cause.get("message")))
        for cause in mappings(mapping(status.get("details")).get("causes"))
        if code == 422 and (field := text(cause.get("field"))).startswith(_TEMPLATE)
    )
    if code == 400 and (unreadable := message.partition(f"cannot be handled as a {REVISIONS.kind}: ")[2]):
        errors = (FieldError(_TEMPLATE, unreadable),)
    if code < 300 or errors or "exceeded quota" in message:
        return Findings(errors, unknown, others)
    if code in (0, 401, 429) or code >= 500 or "cannot create resource" in message:
        return Findings((), unknown, (f"the API server could not check {_TEMPLATE}: {message}",))
    # An admission policy. It saw a stand-in for the real RC, so the rollout has the last word.
    doubt = (
        () if _has_placeholder(config) else (f"the cluster may refuse this template's rollout: {message}",)
    )
    return Findings((), unknown, others + doubt)


async def _ask(upstream: Upstream, call: Call, config: Json) -> Findings:
    return await work.run(judge, config, *await _dry_run(upstream, call, config))


async def _dry_run(upstream: Upstream, call: Call, config: Json) -> tuple[int, Json, list[str]]:
    """Once for each template, although a write that loses a race is judged again."""
    body = await work.run(lambda: msgspec.json.encode(trial(config), order="sorted"))
    if body not in call.dry_runs:
        path = REVISIONS.path(call.target.namespace)
        try:
            async with upstream.client.open(
                "POST", path, body=body, params=_DRY_RUN, timeout=_TIMEOUT
            ) as reply:
                data = await reply.read()
            status = await decoded(data) if reply.status >= 300 else {}
            call.dry_runs[body] = reply.status, status, warnings.texts(reply.headers.getall("Warning", ()))
        except (ApiError, msgspec.DecodeError):
            call.dry_runs[body] = 0, {"message": "it gave no answer"}, []
    return call.dry_runs[body]


def _steady(message: object) -> str:
    """Kubernetes 1.29 prints a value's pointers, so that the same fault would never read the same twice."""
    return re.sub(r"\)\(0x[0-9a-f]+\)", ")(set)", text(message))


def _template(config: Json) -> Json:
    """A copy."""
    return mapping(without_nulls(mapping(config.get("spec")).get("template")))


def _is_malformed(config: Json) -> bool:
    return bool(shapes.depth_errors(config.get("spec")) or shapes.type_errors(config, "DeploymentConfig"))


def _has_placeholder(config: Json) -> bool:
    triggered = defaults.triggered_containers(config["spec"])
    return any(
        container.get("name") in triggered and not imageref.digest_of(container.get("image", ""))
        for container in podspec.containers_of(_template(config))
    )
