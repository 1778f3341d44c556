"""What a kubelet would report for one container. Pure."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

BEHAVIOR_ANNOTATION = "sandbox.rollkeeper.io/behavior"
BEHAVIORS = ("ok", "crash", "oom", "never-ready", "slow-stop")
BANNER = "This node is simulated: no container is running."
RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Pulled:
    """The outcome of an image pull."""

    image_id: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True)
class Event:
    """A Warning event about a pod."""

    reason: str
    message: str
    field_path: str = ""


@dataclass(frozen=True)
class ContainerReport:
    status: Json
    warning: tuple[str, str] | None = None
    recheck_at: float | None = None


def timestamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch_seconds(text: str) -> float:
    return datetime.datetime.fromisoformat(text).timestamp()


def env_value(name: str, container: Json, image: Pulled) -> str:
    values = [entry.get("value", "") for entry in container.get("env", []) if entry["name"] == name]
    return str(values[-1]) if values else image.env.get(name, "")


def behavior(pod: Json, container: Json, image: Pulled) -> str:
    override: str | None = pod["metadata"].get("annotations", {}).get(BEHAVIOR_ANNOTATION)
    return override or env_value("SANDBOX_BEHAVIOR", container, image) or "ok"


def has_started(status: Json) -> bool:
    return bool(status.get("containerID"))


def exit_code(status: Json) -> int | None:
    code: int | None = status.get("state", {}).get("terminated", {}).get("exitCode")
    return code


def waiting(container: Json, reason: str, message: str = "") -> Json:
    state = {"reason": reason, "message": message} if message else {"reason": reason}
    return {
        "name": container["name"],
        "image": container.get("image", ""),
        "imageID": "",
        "state": {"waiting": state},
        "lastState": {},
        "ready": False,
        "started": False,
        "restartCount": 0,
    }


def killed(status: Json, now: float) -> Json:
    """The status after SIGTERM."""
    if running := status["state"].get("running"):
        state = {"terminated": {"exitCode": 143, "reason": "Error", **running, "finishedAt": timestamp(now)}}
        return status | {"state": state, "ready": False, "started": False}
    return status


def report(
    pod: Json,
    container: Json,
    previous: Json,
    *,
    restart_policy: str,
    image: Pulled,
    config_error: str | None,
    now: float,
) -> ContainerReport:
    """The next status of a container whose turn has come."""
    if exit_code(previous) is not None:
        return ContainerReport(previous)
    acts = behavior(pod, container, image)
    if not has_started(previous):
        if image.error:
            failure = f'Failed to pull image "{container["image"]}": {image.error}'
            message = f'Back-off pulling image "{container["image"]}": ErrImagePull: {image.error}'
            return ContainerReport(
                waiting(container, "ImagePullBackOff", message), ("Failed", failure), now + RETRY_SECONDS
            )
        if acts not in BEHAVIORS:
            config_error = f'unknown sandbox behavior "{acts}"; use one of {", ".join(BEHAVIORS)}'
        if config_error:
            status = waiting(container, "CreateContainerConfigError", config_error)
            return ContainerReport(status, ("Failed", f"Error: {config_error}"), now + RETRY_SECONDS)

    status = waiting(container, "") | {
        "imageID": image.image_id or previous.get("imageID", ""),
        "containerID": f"simulated://{pod['metadata']['uid']}/{container['name']}",
        "lastState": previous.get("lastState", {}),
        "restartCount": previous.get("restartCount", 0),
    }
    started_at = previous.get("state", {}).get("running", {}).get("startedAt") or timestamp(now)
    ended = {"exitCode": 0, "reason": "Completed", "startedAt": started_at, "finishedAt": timestamp(now)}
    command = (container.get("command") or [""])[0]
    # No image can have a file there. Any other command counts as present.
    cannot_start = command.startswith("/dev/null/")
    if cannot_start or acts in ("crash", "oom"):
        ended |= _start_error(command) if cannot_start else _failure(acts, container, image)
        if restart_policy != "Never":
            return _crash_loop(pod, status, previous, ended, now)
    elif acts == "never-ready" or restart_policy == "Always":
        return _running(container, status, started_at, healthy=acts != "never-ready", now=now)
    return ContainerReport(status | {"state": {"terminated": ended}})


def _start_error(command: str) -> Json:
    message = f'unable to start container process: exec: "{command}": stat {command}: not a directory'
    return {"exitCode": 128, "reason": "StartError", "message": message, "startedAt": timestamp(0)}


def _failure(acts: str, container: Json, image: Pulled) -> Json:
    failure = (
        {"exitCode": 137, "reason": "OOMKilled"} if acts == "oom" else {"exitCode": 1, "reason": "Error"}
    )
    from_logs = container.get("terminationMessagePolicy") == "FallbackToLogsOnError"
    message = env_value("SANDBOX_OUTPUT", container, image) or (BANNER if from_logs else "")
    return failure | ({"message": message} if message else {})


def _crash_loop(pod: Json, status: Json, previous: Json, ended: Json, now: float) -> ContainerReport:
    # As on a kubelet: one restart at once, then waits of 10 s, 20 s, 40 s and so on up to five minutes.
    def back_off_seconds() -> int:
        return min(300, 10 << min(5, int(status["restartCount"]) - 1))

    def restart_at() -> float:
        return epoch_seconds(status["lastState"]["terminated"]["finishedAt"]) + back_off_seconds()

    looping = previous.get("state", {}).get("waiting", {}).get("reason") == "CrashLoopBackOff"
    if not looping or now >= restart_at():
        status = status | {"restartCount": status["restartCount"] + 1, "lastState": {"terminated": ended}}
    name, pod_name = status["name"], "{name}_{namespace}({uid})".format_map(pod["metadata"])
    message = f"back-off {back_off_seconds()}s restarting failed container={name} pod={pod_name}"
    return ContainerReport(
        status | {"state": {"waiting": {"reason": "CrashLoopBackOff", "message": message}}},
        ("BackOff", f"Back-off restarting failed container {name} in pod {pod_name}"),
        restart_at(),
    )


def _running(container: Json, status: Json, started_at: str, *, healthy: bool, now: float) -> ContainerReport:
    status = status | {"state": {"running": {"startedAt": started_at}}, "started": True}
    probes = [container[kind] for kind in ("startupProbe", "readinessProbe") if kind in container]
    delay_seconds = max((probe.get("initialDelaySeconds", 0) for probe in probes), default=0)
    first_probe_at = epoch_seconds(started_at) + delay_seconds
    if now < first_probe_at:
        return ContainerReport(status, recheck_at=first_probe_at)
    if healthy or "readinessProbe" not in container:
        return ContainerReport(status | {"ready": healthy})
    cause = "HTTP probe failed with statuscode: 503" if "httpGet" in container["readinessProbe"] else BANNER
    return ContainerReport(status, ("Unhealthy", f"Readiness probe failed: {cause}"))


# Released name.
Report = ContainerReport
