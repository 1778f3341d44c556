"""From the objects that were read to the assessment. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rollkeeper.assess import membership, objects, routes, workloads
from rollkeeper.assess.concerns import AppAssessment, Assessment, Concern, Effort, Readiness, Unread, check
from rollkeeper.assess.images import ImageTrail
from rollkeeper.assess.inventory import Inventory
from rollkeeper.manifests import kinds, uses
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.reliance import Topic


def assess(inventory: Inventory, unread: Sequence[Unread] = (), skipped: Iterable[str] = ()) -> Assessment:
    apps, taken = [], set()
    of_routes = routes.concerns(inventory)
    for members in membership.members(inventory):
        workload = members[0]
        trail = ImageTrail(inventory, has_pull_secret=bool(workloads.pull_secrets(workload, inventory)))
        trail.of_workload(workload)
        members += trail.objects
        taken |= set(map(id, members))
        found = [*trail.concerns, *workloads.concerns(workload, members, inventory)]
        found += [concern for member in members for concern in of_routes.get(id(member), ())]
        apps.append(_verdict(workload.obj["kind"], uses.name_of(workload.obj), members, found, inventory))

    places: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for sighting in inventory.sightings:
        if id(sighting) not in taken:
            places[sighting.file, uses.namespace_of(sighting.obj)].append(sighting)
    others = []
    for members in places.values():
        trail = ImageTrail(inventory)
        for stream in (member for member in members if kinds.is_stream(member.obj)):
            trail.of_stream(stream)
        found = [concern for member in members for concern in of_routes.get(id(member), ())]
        others.append(_verdict("", "", members, trail.concerns + found, inventory))

    return Assessment(
        complete=not unread,
        summary={verdict.value: sum(app.verdict is verdict for app in apps) for verdict in Readiness},
        apps=sorted(apps, key=_place),
        others=sorted(others, key=_place),
        unread=list(unread),
        skipped_namespaces=sorted(skipped),
    )


def _verdict(
    kind: str, name: str, members: list[Sighting], found: list[Concern], inventory: Inventory
) -> AppAssessment:
    first = members[0]
    for member in members:
        found += objects.concerns(member, live=inventory.live)
    if first.unset:
        cause = f"its Template has no value for {', '.join(first.unset)}, so those fields are not judged"
        found.append(check(Topic.PARAMETERS, first.obj, cause, "pass them with -p or --param-file"))
    levels, topics = list(Effort), list(Topic)
    concerns = sorted(
        set(found), key=lambda c: (levels.index(c.level), topics.index(c.topic), c.object, c.cause)
    )
    serious = [concern for concern in concerns if concern.level is not Effort.CHECK]
    verdict = Readiness.NEEDS_WORK if serious else Readiness.READY
    if serious and serious[0].level is Effort.BLOCKER:
        verdict = Readiness.BLOCKED
    moves = {kinds.label(member.obj) for member in members} - {concern.object for concern in serious}
    return AppAssessment(
        uses.namespace_of(first.obj), kind, name, first.file, verdict, sorted(moves), concerns
    )


def _place(app: AppAssessment) -> tuple[str, ...]:
    return app.file, app.namespace, app.name, app.kind
