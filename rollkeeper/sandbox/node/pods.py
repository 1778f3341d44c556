"""What a scheduler and a kubelet would do next about a pod. Pure."""

import ipaddress
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rollkeeper.sandbox.node import containers, references
from rollkeeper.sandbox.node.containers import Event, Json, Pulled, epoch_seconds, exit_code, timestamp

NODE_NAME = "simulated-node"
# Reserved for benchmarks and never routed. Loopback will not do: Endpoints reject it.
_POD_NETWORK = ipaddress.IPv4Network("198.18.0.0/15")
_UNSCHEDULABLE = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."


@dataclass(frozen=True)
class Facts:
    """What the node looked up for a pod."""

    node_labels: Mapping[str, str] = field(default_factory=dict)
    images: Mapping[str, Pulled] = field(default_factory=dict)  # by container name
    found: references.Found = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """Carried out in this order. `status` is a strategic merge patch, and None when nothing changed."""

    bind: bool = False
    status: Json | None = None
    events: tuple[Event, ...] = ()
    delete: bool = False
    recheck_at: float | None = None


def all_containers(pod: Json) -> list[Json]:
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def container_statuses(pod: Json) -> dict[str, Json]:
    status = pod.get("status", {})
    return {
        s["name"]: s for s in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    }


def is_finished(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def pending_references(pod: Json) -> set[tuple[str, str]]:
    """The (kind, name) pairs that `plan` needs in `Facts.found`."""
    started = {name for name, status in container_statuses(pod).items() if containers.has_started(status)}
    needed = [] if started else list(references.of_volumes(pod["spec"]))
    for container in all_containers(pod):
        if container["name"] not in started:
            needed += references.of_env(container)
    return {(reference.kind, reference.name) for reference in needed}


def plan(pod: Json, facts: Facts, now: float) -> Plan:
    result = _decide(pod, facts, now)
    if result.status is not None and _already_reported(result.status, pod.get("status", {})):
        return replace(result, status=None)
    return result


def _decide(pod: Json, facts: Facts, now: float) -> Plan:
    spec = pod["spec"]
    if pod["metadata"].get("deletionTimestamp"):
        return _terminate(pod, facts, now)
    if is_finished(pod) or spec.get("schedulingGates"):
        return Plan()
    if not spec.get("nodeName") and not spec.get("nodeSelector", {}).items() <= facts.node_labels.items():
        return Plan(
            status={"conditions": [_condition(pod, "PodScheduled", now, "Unschedulable", _UNSCHEDULABLE)]},
            events=(Event("FailedScheduling", _UNSCHEDULABLE),),
        )
    start_time = pod.get("status", {}).get("startTime") or timestamp(now)
    deadline = None
    if "activeDeadlineSeconds" in spec:
        deadline = epoch_seconds(start_time) + spec["activeDeadlineSeconds"]
        if now >= deadline:
            message = "Pod was active on the node longer than the specified deadline"
            status = _stopped(pod, now) | {"reason": "DeadlineExceeded", "message": message}
            return Plan(status=status, events=(Event("DeadlineExceeded", message),))
    return _run(pod, facts, start_time, deadline, now)


def _run(pod: Json, facts: Facts, start_time: str, deadline: float | None, now: float) -> Plan:
    spec, namespace, previous = pod["spec"], pod["metadata"]["namespace"], container_statuses(pod)
    policy = spec.get("restartPolicy", "Always")
    init_count = len(spec.get("initContainers", []))
    events: list[Event] = []
    rechecks = [deadline]
    blocked = False
    if not any(map(containers.has_started, previous.values())) and (
        problem := references.first_problem(references.of_volumes(spec), namespace, facts.found)
    ):
        blocked = True
        events.append(Event("FailedMount", problem))
        rechecks.append(now + containers.RETRY_SECONDS)

    statuses = []
    for index, container in enumerate(all_containers(pod)):
        name, is_init = container["name"], index < init_count
        if blocked and not containers.has_started(previous.get(name, {})):
            reason = "PodInitializing" if init_count else "ContainerCreating"
            statuses.append(containers.waiting(container, reason))
            continue
        runs_once = is_init and container.get("restartPolicy") != "Always"
        init_policy = ("Never" if policy == "Never" else "OnFailure") if runs_once else "Always"
        report = containers.report(
            pod,
            container,
            previous.get(name, {}),
            restart_policy=init_policy if is_init else policy,
            image=facts.images.get(name, Pulled()),
            config_error=references.first_problem(references.of_env(container), namespace, facts.found),
            now=now,
        )
        succeeded = exit_code(report.status) == 0
        statuses.append(report.status | {"ready": succeeded} if runs_once else report.status)
        rechecks.append(report.recheck_at)
        if report.warning:
            path = f"spec.{'initContainers' if is_init else 'containers'}{{{name}}}"
            events.append(Event(*report.warning, path))
        if is_init and not (succeeded if runs_once else report.status["started"]):
            blocked = True

    init, main = statuses[:init_count], statuses[init_count:]
    address = str(_POD_NETWORK[zlib.crc32(pod["metadata"]["uid"].encode()) % _POD_NETWORK.num_addresses])
    status = _status(pod, _phase(init, main), init, main, now)
    return Plan(
        bind=not spec.get("nodeName"),
        status=status | {"startTime": start_time, "hostIP": "127.0.0.1", "podIP": address},
        events=tuple(events),
        recheck_at=min(filter(None, rechecks), default=None),
    )


def _phase(init: list[Json], main: list[Json]) -> str:
    if any(map(exit_code, init)):
        return "Failed"
    if not all(map(containers.has_started, main)):
        return "Pending"
    codes = [exit_code(status) for status in main]
    if None in codes:
        return "Running"
    return "Failed" if any(codes) else "Succeeded"


def _terminate(pod: Json, facts: Facts, now: float) -> Plan:
    metadata, statuses = pod["metadata"], container_statuses(pod)
    # The API server sets deletionTimestamp to the end of the grace period.
    grace_ends_at = epoch_seconds(metadata["deletionTimestamp"])
    if now < grace_ends_at and any(
        "running" in statuses.get(container["name"], {}).get("state", {})
        and containers.behavior(pod, container, facts.images.get(container["name"], Pulled())) == "slow-stop"
        for container in all_containers(pod)
    ):
        return Plan(recheck_at=grace_ends_at)
    # A pod without finalizers vanishes with the delete, so its last status would be a wasted write.
    lingers = metadata.get("finalizers") and not is_finished(pod)
    return Plan(
        status=_stopped(pod, now) if lingers else None,
        delete=metadata.get("deletionGracePeriodSeconds") != 0,
    )


def _stopped(pod: Json, now: float) -> Json:
    init, main = (
        [containers.killed(status, now) for status in pod.get("status", {}).get(key, [])]
        for key in ("initContainerStatuses", "containerStatuses")
    )
    return _status(pod, "Failed", init, main, now)


def _status(pod: Json, phase: str, init: list[Json], main: list[Json], now: float) -> Json:
    def condition(kind: str, names: list[str], reason: str, adjective: str) -> Json:
        message = f"containers with {adjective} status: [{' '.join(names)}]"
        return _condition(pod, kind, now, reason, message) if names else _condition(pod, kind, now)

    sidecars = {
        c["name"] for c in pod["spec"].get("initContainers", []) if c.get("restartPolicy") == "Always"
    }
    incomplete = [s["name"] for s in init if not s.get("started" if s["name"] in sidecars else "ready")]
    if any(map(containers.has_started, main)):
        incomplete = []
    unready = [s["name"] for s in [s for s in init if s["name"] in sidecars] + main if not s["ready"]]
    ended = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(phase)
    conditions = [condition("Initialized", incomplete, "ContainersNotInitialized", "incomplete")] + [
        _condition(pod, kind, now, ended)
        if ended
        else condition(kind, unready, "ContainersNotReady", "unready")
        for kind in ("Ready", "ContainersReady")
    ]
    if pod["spec"].get("nodeName") and not _reported_condition(pod.get("status", {}), "PodScheduled"):
        conditions.append(_condition(pod, "PodScheduled", now))
    lists = {"initContainerStatuses": init, "containerStatuses": main}
    return {"phase": phase, "conditions": conditions} | {key: value for key, value in lists.items() if value}


def _condition(
    pod: Json, kind: str, now: float, reason: str | None = None, message: str | None = None
) -> Json:
    """True unless there is a reason. The nulls clear an earlier reason and message."""
    value = "False" if reason else "True"
    previous = _reported_condition(pod.get("status", {}), kind)
    since = previous.get("lastTransitionTime") if previous.get("status") == value else timestamp(now)
    return {"type": kind, "status": value, "reason": reason, "message": message, "lastTransitionTime": since}


def _reported_condition(status: Json, kind: str) -> Json:
    return next((entry for entry in status.get("conditions", []) if entry["type"] == kind), {})


def _already_reported(patch: Json, status: Json) -> bool:
    return all(status.get(key) == value for key, value in patch.items() if key != "conditions") and all(
        _reported_condition(status, condition["type"]).get(key) == value
        for condition in patch["conditions"]
        for key, value in condition.items()
    )
