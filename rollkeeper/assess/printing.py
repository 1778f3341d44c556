"""An assessment as lines for people. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from rollkeeper.assess.concerns import AppAssessment, Assessment, Concern, Effort, Readiness
from rollkeeper.doctor.findings import some
from rollkeeper.rollouts.rendering import words

_STYLES = {Readiness.READY: "green", Readiness.NEEDS_WORK: "yellow", Readiness.BLOCKED: "red"}


def lines(assessment: Assessment) -> list[Text]:
    """The table, each app's work, what is worth a check, what was not read, and the totals."""
    rows = [*assessment.apps, *assessment.others]
    sections = [
        _table(rows),
        *(list(_work(app)) for app in rows),
        list(_checks(rows)),
        list(_unread(assessment)),
        list(_totals(assessment)),
    ]
    return [line for section in sections if section for line in (*section, Text())][:-1]


def _name(app: AppAssessment) -> str:
    return f"{app.kind}/{app.name or '(unnamed)'}" if app.kind else "(no app)"


def _serious(app: AppAssessment) -> list[Concern]:
    return [concern for concern in app.concerns if concern.level is not Effort.CHECK]


def _table(apps: Sequence[AppAssessment]) -> list[Text]:
    def topics(concerns: Sequence[Concern]) -> str:
        return ",".join(dict.fromkeys(concern.topic for concern in concerns))

    columns = {
        "NAMESPACE": [words(app.namespace) for app in apps],
        "APP": [words(_name(app)) for app in apps],
        "VERDICT": [words(app.verdict, _STYLES[app.verdict]) for app in apps],
        "WORK": [words(topics(_serious(app)) or "-") for app in apps],
        "CHECK": [words(topics([c for c in app.concerns if c.level is Effort.CHECK]) or "-") for app in apps],
        "FILE": [words(app.file) for app in apps],
    }
    shown = [
        [words(title, "bold"), *(cell or words("-") for cell in cells)]
        for title, cells in columns.items()
        if any(cells)
    ]
    for column in shown[:-1]:
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.pad_right(width - cell.cell_len)
    return [Text("  ").join(row) for row in zip(*shown, strict=True)]


def _work(app: AppAssessment) -> Iterator[Text]:
    if not (concerns := _serious(app)):
        return
    place = " in ".join(filter(None, (_name(app) if app.kind else "Objects of no app", app.namespace)))
    yield words(f"{place} ({app.file})" if app.file else place, "bold")
    for concern, following in zip(concerns, [*concerns[1:], None], strict=True):
        style = "red" if concern.level is Effort.BLOCKER else "yellow"
        yield Text("  ") + words(concern.topic, style) + words(f": {concern.object}: {concern.cause}")
        if following is None or following.fix != concern.fix:
            yield words(f"    fix: {concern.fix}")
    if app.moves:
        yield Text("  ") + words("moves as it is", "green") + words(f": {some(app.moves)}")


def _checks(apps: Sequence[AppAssessment]) -> Iterator[Text]:
    """Most of these hold for many apps, so each is said once."""
    grouped: dict[tuple[str, str], dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    several = len({app.namespace for app in apps}) > 1
    for app in apps:
        for concern in app.concerns:
            if concern.level is Effort.CHECK:
                where = f" in {app.namespace}" if several and app.namespace else ""
                grouped[concern.topic, concern.fix][concern.cause][concern.object + where] = None
    if grouped:
        yield words("Worth a check", "bold")
    for (topic, fix), causes in sorted(grouped.items()):
        for cause, objects in causes.items():
            yield Text("  ") + words(topic, "cyan") + words(f": {some(objects)}: {cause}")
        yield words(f"    fix: {fix}")


def _unread(assessment: Assessment) -> Iterator[Text]:
    if assessment.unread:
        yield words("Not read", "bold red")
    for unread in assessment.unread:
        yield words(f"  {unread.source}: {unread.cause}")


def _totals(assessment: Assessment) -> Iterator[Text]:
    if assessment.skipped_namespaces:
        yield words(f"Left out as the cluster's own: {some(assessment.skipped_namespaces)}.")
    count = len(assessment.apps)
    verdicts = ", ".join(f"{number} {verdict}" for verdict, number in assessment.summary.items())
    total = f"{count} app{'s' * (count != 1)}: {verdicts}." if count else "No apps found."
    if others := sum(row.verdict is not Readiness.READY for row in assessment.others):
        total += f" Objects of no app are not ready in {others} more row{'s' * (others != 1)}."
    yield words(total + ("" if assessment.complete else " This is incomplete: see what was not read."))
