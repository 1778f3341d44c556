"""Which Routes lead to a DC's pods, and what each of them has come to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from apis import names, snapshot
from apis.core import Service
from apis.loose import mapping, text
from apis.route import Route, RouteState
from controller.summary.observation import Observation

_Label = tuple[str, str]

_UNSEEN = "no controller has looked at it yet; if this lasts, run `rollkeeper doctor`"


class RouteReport(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    state: RouteState
    url: str | None
    """None unless it is admitted."""
    host: str
    path: str
    reason: str
    message: str
    """Why it is refused or pending, or the warning of an admitted one."""


def of_route(route: Route) -> RouteReport:
    name, verdict, path = route.metadata.name, route.verdict, route.spec.path
    host, condition = route.spec.host or verdict.host, verdict.admitted
    if route.state is RouteState.PENDING and condition.status != "Unknown":
        return RouteReport(name, RouteState.PENDING, None, host, path, "", _UNSEEN)
    url = route.url if route.state in (RouteState.ADMITTED, RouteState.WARNED) else ""
    return RouteReport(name, route.state, url or None, host, path, condition.reason, condition.message)


class RouteIndex:
    """Routes by the pods that they reach, so that a table of many DCs need not compare every pair."""

    def __init__(self, routes: Iterable[Route], services: Iterable[Service]) -> None:
        selectors = {(s.metadata.namespace, s.metadata.name): s.spec.selector for s in services}
        self._by_label: defaultdict[tuple[str, _Label], list[tuple[set[_Label], Route]]] = defaultdict(list)
        for route in routes:
            namespace = route.metadata.namespace
            for backend in route.spec.backends:
                if backend.weight > 0 and (selector := selectors.get((namespace, backend.name))):
                    wanted = _unpinned(selector)
                    # A pod needs all of these labels, so any one of them will find it.
                    self._by_label[namespace, min(wanted)].append((wanted, route))

    def reaching(self, seen: Observation) -> tuple[Route, ...]:
        """In the order of their names."""
        found = {
            route.metadata.name: route
            for labels in _pod_labels(seen)
            for label in labels
            for wanted, route in self._by_label.get((seen.stored.metadata.namespace, label), ())
            if wanted <= labels
        }
        return tuple(found[name] for name in sorted(found))


def _unpinned(selector: Mapping[str, str]) -> set[_Label]:
    """`deployment: web-3` becomes `deploymentconfig: web`. A Deployment's `deployment: web` stays."""
    config, _, version = selector.get(names.REVISION_LABEL, "").rpartition("-")
    if not (config and version.isdigit()):
        return set(selector.items())
    return {pair for pair in selector.items() if pair[0] != names.REVISION_LABEL} | {
        (names.CONFIG_LABEL, config)
    }


def _pod_labels(seen: Observation) -> Iterator[set[_Label]]:
    """Those of its next pods and of those that run, without the revision's."""
    running = (snapshot.template_of(revision) for revision in seen.revisions if revision.spec.replicas)
    for template in (seen.config.spec.template, *running):
        labels = mapping(mapping(template.get("metadata")).get("labels")) | {names.CONFIG_LABEL: seen.name}
        yield {(key, text(value)) for key, value in labels.items() if key != names.REVISION_LABEL}
