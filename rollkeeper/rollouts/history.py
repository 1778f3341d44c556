"""One revision in full: its steps, and how its pod template differs from another's."""

import difflib

import msgspec

from apis import kubeyaml, names, snapshot
from apis.core import Revision
from controller.summary import report
from controller.summary.observation import Observation
from controller.summary.report import RevisionReport
from rollkeeper.errors import UserError
from strategies.progress import Progress
from triggers import shortnames


class Detail(RevisionReport, frozen=True):
    steps: list[str]
    against: int | None
    diff: list[str]
    """Unified. With no earlier revision, the whole template is new."""


def detail(seen: Observation, version: int, against: int = 0) -> Detail:
    """`against` defaults to the nearest earlier revision that is still kept."""
    revision = _find(seen, version)
    earlier = (other for other in reversed(seen.revisions) if other.version < version)
    base = _find(seen, against) if against else next(earlier, None)
    diff = difflib.unified_diff(
        _template_lines(base) if base else [],
        _template_lines(revision),
        base.name if base else "nothing",
        revision.name,
        lineterm="",
    )
    return Detail(
        **msgspec.structs.asdict(report.of_revision(revision)),
        steps=[line for _, line in Progress.of(revision).journal],
        against=base.version if base else None,
        diff=list(diff),
    )


def _find(seen: Observation, version: int) -> Revision:
    if revision := seen.revision(version):
        return revision
    raise UserError(seen.no_such_revision(version))


def _template_lines(revision: Revision) -> list[str]:
    past = snapshot.of(revision)
    if past is None:
        return [f"# unknown: the annotation {names.SNAPSHOT} is unreadable"]
    # The images that short names stood for are news. The names of a revision's copies are not.
    written = shortnames.as_written(msgspec.structs.replace(past, resolved_names={}))
    # Key order means nothing, and differs between the clients that have written the DC.
    template = msgspec.json.decode(msgspec.json.encode(written, order="sorted"))
    return [line for line in kubeyaml.dump_all([template]).rstrip("\n").split("\n") if line != "---"]
