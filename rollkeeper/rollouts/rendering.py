"""Reports as lines of styled text. Text from the cluster is never markup, and never a control character."""

import re
from collections.abc import Sequence

from rich.text import Text

from apis.releaseholds import HoldReason
from apis.route import RouteState
from controller.summary.report import HoldReport, Report, RevisionReport, age_seconds
from controller.summary.routes import RouteReport
from rollkeeper.rollouts import listing
from rollkeeper.rollouts.history import Detail

BAR_CELLS = 24
MAX_PODS = 20
MAX_ROUTES = 20

_DIGEST = re.compile(r"(sha256:[0-9a-f]{12})[0-9a-f]{52}")
_COMMIT = re.compile(r"^([0-9a-f]{12})[0-9a-f]{28,52}$")
_STYLES = {
    **dict.fromkeys(("Complete", "Ready", "Succeeded"), "green"),
    **dict.fromkeys(("New", "Pending", "Running", "Starting"), "cyan"),
    **dict.fromkeys(("Waiting", "Paused", "Idle", "Cancelled", "Superseded", "Terminating"), "yellow"),
    "Held": "yellow",
}
_CLOSED_WORDS = {HoldReason.FREEZE: "frozen", HoldReason.INVALID: "closed by an invalid rule"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def words(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style)


def short_image(image: str) -> str:
    """Without the registry and path, and with 12 digits of the digest."""
    return _DIGEST.sub(r"\1", image.strip().rpartition("/")[2])


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 120:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    if seconds < 2 * 3600:
        return f"{seconds // 60:.0f}m"
    return f"{seconds // 3600:.0f}h" if seconds < 2 * 86400 else f"{seconds // 86400:.0f}d"


def bar(available: int, requested: int, scale: int, *, ascii_only: bool = False) -> Text:
    """Available pods, then those requested but not available. One pod in a thousand still shows."""
    full, partial, empty = "#+." if ascii_only else "█▒·"
    scale = max(scale, requested, 1)
    end = -(-BAR_CELLS * requested // scale)
    if 0 < available < requested:
        end = max(end, 2)
        ready = min(end - 1, max(1, BAR_CELLS * available // scale))
    else:
        ready = end if available else 0
    return Text.assemble(
        (full * ready, "green"), (partial * (end - ready), "yellow"), (empty * (BAR_CELLS - end), "dim")
    )


def progress(report: Report, *, ascii_only: bool = False) -> list[Text]:
    """The live view: the verdict and a bar for each revision."""
    rows = [
        [
            words(f"  {revision.name}"),
            bar(revision.available, revision.replicas, report.replicas, ascii_only=ascii_only),
            words(f"{revision.available}/{revision.replicas}"),
            _state(revision.outcome),
            words(_images(revision), "dim"),
        ]
        for revision in report.revisions
    ]
    return [_headline(report), *_columns(rows), *_checks(report), *_notes(report)]


def progress_log(report: Report) -> list[Text]:
    """The same for a pipe. Each line stands alone, so that only the changed ones need printing."""
    counts = ", ".join(f"{r.name} {r.available}/{r.replicas}" for r in report.revisions)
    return [
        *([words(f"  available: {counts}")] if counts else []),
        *_checks(report),
        *_notes(report),
        _headline(report),
    ]


def status(report: Report, now: float) -> list[Text]:
    lines = [_headline(report), words(f"  Pods: {report.available} of {report.replicas} available")]
    lines += _routes(report.routes or ())
    for trigger in report.triggers:
        mode = "automatic" if trigger.automatic else "manual"
        taken = f", last took {short_image(trigger.image)}" if trigger.image else ""
        lines.append(words(f"  Trigger: {trigger.tag} ({mode}){taken}"))
    lines += _gate(report) + _notes(report)
    if report.revisions:
        rows = [
            [r.name, _state(r.outcome), f"{r.available}/{r.replicas}", _age(r.created_at, now), _images(r)]
            for r in report.revisions
        ]
        lines += [Text(), *_table("REVISION OUTCOME AVAILABLE AGE IMAGE", rows)]
    if report.pods is None:
        lines += [Text(), words("Pods are not shown: you may not list them.", "dim")]
    elif report.pods:
        # Those in trouble come first, so that the limit never hides them.
        pods = sorted(report.pods, key=lambda pod: (pod.status.startswith(("Ready", "Succeeded")), pod.name))
        rows = [[p.name, p.restarts, _age(p.created_at, now), _state(p.status)] for p in pods[:MAX_PODS]]
        lines += [Text(), *_table("POD RESTARTS AGE STATUS", rows)]
        if len(pods) > MAX_PODS:
            lines.append(words(f"and {len(pods) - MAX_PODS} more; -o json lists them all", "dim"))
    return lines


def overview(reports: Sequence[Report], *, with_namespace: bool) -> list[Text]:
    with_url = any(route.url for report in reports for route in report.routes or ())
    rows = [
        [
            *([report.namespace] if with_namespace else []),
            report.name,
            report.latest_revision,
            f"{report.available}/{report.replicas}",
            _state(report.state),
            *([_url(report.routes or ())] if with_url else []),
            _main_image(report),
            report.message
            + (" (stuck)" if report.stuck else "")
            + (" (on probation)" if report.probation else "")
            + (" (paused)" if report.paused and report.state != "Paused" else "")
            + (" (rollback hold)" if any(trigger.rejected for trigger in report.triggers) else "")
            + _hold_marks(report)
            + ("" if report.config_current else " (config not rolled out)"),
        ]
        for report in reports
    ]
    first, url = "NAMESPACE" if with_namespace else "", "URL" if with_url else ""
    return _table(f"{first} NAME REVISION AVAILABLE STATE {url} IMAGE MESSAGE", rows)


def history(revisions: Sequence[RevisionReport], now: float) -> list[Text]:
    rows = [
        [
            r.revision,
            _state(r.outcome),
            r.cause or "-",
            _age(r.created_at, now),
            duration(r.duration_seconds),
            _images(r),
        ]
        for r in revisions
    ]
    failures = [words(f"{r.name} failed: {r.failure}", "red") for r in revisions if r.failure]
    remarks = failures + [words(f"{r.name} {merit}", "yellow") for r in revisions if (merit := _merit(r))]
    remarks += [words(f"{r.name} changed {change}") for r in revisions for change in _config_changes(r)]
    table = _table("REVISION OUTCOME CAUSE AGE DURATION IMAGE", rows)
    return [*table, Text(), *remarks] if remarks else table


def revision_detail(detail: Detail) -> list[Text]:
    facts = [
        ("Cause", detail.cause),
        ("Created", detail.created_at),
        ("Duration", duration(detail.duration_seconds)),
        *(
            ("Image", f"{name}={image}{_version(detail, name, in_full=True)}")
            for name, image in detail.images.items()
        ),
        *(("Changed", change) for change in _config_changes(detail)),
        ("Probation", detail.probation),
        ("Rejected", "by a rollback" if detail.rejected else ""),
        ("Failure", detail.failure),
    ]
    lines = [Text.assemble(words(detail.name, "bold"), "  ", _state(detail.outcome))]
    lines += [words(f"  {label}: {value}") for label, value in facts if value]
    if detail.steps:
        lines += [Text(), *(words(step) for step in detail.steps)]
    diff = [words(line, _DIFF_STYLES.get(line[:1], "")) for line in detail.diff]
    return [*lines, Text(), *(diff or [words(f"The template is the same as in revision {detail.against}.")])]


def _merit(revision: RevisionReport) -> str:
    if revision.rejected:
        return "was rejected by a rollback"
    return "is on probation" if revision.probation == "Running" else ""


def _config_changes(revision: RevisionReport) -> list[str]:
    return [f"{change.kind} {change.name}: {', '.join(change.keys)}" for change in revision.config_changes]


def _hold_marks(report: Report) -> str:
    """For a row of the table. The message of a held DC says it all."""
    marks = (
        f" ({'image held' if hold.tag else _CLOSED_WORDS.get(hold.reason, 'window closed')}"
        f"{f' until {hold.until}' if hold.until else ''})"
        for hold in report.holds
    )
    return "" if report.state == "Held" else "".join(dict.fromkeys(marks))


def _hold_note(hold: HoldReport, headline: str) -> str:
    if not hold.tag:
        return f"  Closed: {hold.message}" + ("; manual rollouts are allowed" if hold.allow_manual else "")
    chosen = f" (tag {hold.chosen_tag})" if hold.chosen_tag else ""
    instead = f"; the earlier {short_image(hold.instead)} may roll out" if hold.instead else ""
    is_news = chosen or instead or hold.message not in headline
    return f"  Held{chosen}: {hold.message}{instead}" if is_news else ""


def _headline(report: Report) -> Text:
    subject = words(f"dc/{report.name}", "bold")
    return Text.assemble(subject, "  ", _state(report.state), "  ", words(report.message))


def _routes(routes: Sequence[RouteReport]) -> list[Text]:
    lines = []
    # Those in trouble come first, so that the limit never hides them.
    for route in sorted(routes, key=lambda route: bool(route.url))[:MAX_ROUTES]:
        subject = f"route/{route.name}"
        if route.url:
            lines.append(words(f"  URL: {route.url} ({subject})"))
            if route.message:
                lines.append(words(f"    Warning: {route.message}", "yellow"))
        else:
            is_refused = route.state is RouteState.REFUSED
            reason = f" ({route.reason})" if is_refused and route.reason else ""
            line = f"  No URL: {subject} is {route.state}{reason}: {route.message}"
            lines.append(words(line, "red" if is_refused else "yellow"))
    if len(routes) > MAX_ROUTES:
        lines.append(words(f"  and {len(routes) - MAX_ROUTES} more Routes; -o json lists them all", "dim"))
    return lines


def _url(routes: Sequence[RouteReport]) -> str:
    """One word, so that the columns can be counted."""
    urls = [route.url for route in routes if route.url]
    if not urls:
        return f"({routes[0].state})" if routes else "-"
    return urls[0] + (f",+{len(urls) - 1}" if urls[1:] else "")


def _main_image(report: Report) -> str:
    """One word, like the URL: `web@sha256:29725ff9130e(1.4.2),+1`."""
    revision = listing.latest(report)
    if not (revision and revision.images):
        return "-"
    container = listing.main_container(report, revision)
    labelled = revision.image_versions.get(container)
    version = revision.chosen_tags.get(container) or (labelled.version if labelled else "")
    others = len(set(revision.images.values())) - 1
    text = short_image(revision.images[container]) + (f"({version})" if version else "")
    return (printable(text).replace(" ", "_") or "-") + (f",+{others}" if others else "")


def _gate(report: Report) -> list[Text]:
    if (gate := report.gate) is None:
        return []
    facts = [gate.title]
    if not gate.reached:
        facts.append("not reached yet")
    if gate.seconds_left:
        facts.append(f"{gate.seconds_left // 60}m{gate.seconds_left % 60:02}s left to hold")
    if gate.approval != "None":
        facts.append(f"approval {gate.approval.lower()}")
    return [words(f"  Policy: {', '.join(facts)}"), *_checks(report)]


def _checks(report: Report) -> list[Text]:
    return [
        words(
            f"  Check {check.name}: {check.result}{f' ({check.detail})' if check.detail else ''}, "
            f"{check.failures} of {check.failure_limit} tolerated failures",
            {"Passed": "green", "Failed": "red"}.get(check.result, "yellow"),
        )
        for check in (report.gate.checks if report.gate else ())
    ]


def _notes(report: Report) -> list[Text]:
    notes = [f"  Stuck: {report.cause}"] if report.stuck else []
    if trial := report.probation:
        back = f"; if it crashes, {report.name}-{trial.fallback} returns" if trial.fallback else ""
        notes.append(f"  Probation: {report.name}-{trial.revision}, until {trial.until}{back}")
    notes += [
        f"  Rejected: {r.name} was rolled back, but still has pods"
        for r in report.revisions
        if r.rejected and r.replicas
    ]
    notes += filter(None, (_hold_note(hold, report.message) for hold in report.holds))
    notes += [f"  Warning: {warning}" for warning in report.warnings]
    notes += [
        f"  Hold: {short_image(trigger.rejected)} was rolled back; the next image at {trigger.tag} rolls out"
        for trigger in report.triggers
        if trigger.rejected
    ]
    if report.paused and report.state != "Paused":
        notes.append("  Paused: no new revision starts until it is resumed")
    return [words(note, "yellow") for note in notes]


def _state(state: str) -> Text:
    return words(state, _STYLES.get(state, "red"))


def _images(revision: RevisionReport) -> str:
    shown = (short_image(image) + _version(revision, name) for name, image in revision.images.items())
    return ", ".join(dict.fromkeys(shown)) or "-"


def _version(revision: RevisionReport, container: str, *, in_full: bool = False) -> str:
    found, tag = revision.image_versions.get(container), revision.chosen_tags.get(container, "")
    version, commit = (found.version, found.commit) if found else ("", "")
    commit = commit if in_full else _COMMIT.sub(r"\1", commit)
    facts = (tag and f"tag {tag}", version if version != tag else "", commit and f"commit {commit}")
    return f" ({', '.join(filter(None, facts))})" if any(facts) else ""


def _age(created_at: str | None, now: float) -> str:
    seconds = age_seconds(created_at, now)
    return duration(seconds) if seconds is None or seconds >= 10 else f"{seconds:.0f}s"


def _table(header: str, rows: Sequence[Sequence[object]]) -> list[Text]:
    cells = [[cell if isinstance(cell, Text) else words(cell) for cell in row] for row in rows]
    return _columns([[words(title, "bold") for title in header.split()], *cells])


def _columns(rows: Sequence[Sequence[Text]]) -> list[Text]:
    """Aligned as kubectl does it: a row is one line however narrow the terminal, so grep and awk work."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = Text()
        for cell, width in zip(row[:-1], widths, strict=False):
            line.append_text(cell).append(" " * (width - cell.cell_len + 2))
        lines.append(line.append_text(row[-1]))
    return lines
