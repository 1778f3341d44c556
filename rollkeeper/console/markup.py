"""The templates, and the filters that they use. Whatever comes from the cluster is text, never markup."""

import re
from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from apis.meta import format_time, parse_time, utc
from controller.summary.versions import ImageVersion, StreamImage
from rollkeeper.rollouts import rendering

STATIC = Path(__file__).with_name("static")

_DIGEST = re.compile(r"(sha256:[0-9a-f]{12})[0-9a-f]{52}")
_TIME = re.compile(r"(?<=until )([0-9]{4}-[0-9]{2}-[0-9]{2})T([0-9:]{8})Z")
_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


def environment(version_of: Callable[[StreamImage | None], ImageVersion]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals["version_of"] = version_of
    templates.filters |= {
        "seconds": lambda time: time if isinstance(time, int | float) else parse_time(time),
        "iso": format_time,
        "clock": lambda seconds, form="%Y-%m-%d %H:%M UTC": utc(seconds).strftime(form),
        "span": span,
        "relative": relative,
        "short_image": rendering.short_image,
        "prose": prose,
    }
    return templates


def _visible(value: object) -> object:
    """Control characters, and those that reorder text, become spaces."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.isprintable():
        return value
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in value)


def prose(message: str) -> Markup:
    """A message of ours, with short digests, plain times, and what it puts in backticks as code."""
    parts = str(_visible(_TIME.sub(r"\1 \2 UTC", _DIGEST.sub(r"\1", message)))).split("`")
    if len(parts) % 2 == 0:
        parts[-2:] = ["`".join(parts[-2:])]
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if index % 2 else part for index, part in enumerate(parts))


def span(seconds: float) -> str:
    """In its two largest units, such as `3m 20s`."""
    if 0 < seconds < 10 and seconds % 1:
        return f"{seconds:.1f}s"
    left = round(seconds)
    parts: list[str] = []
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return " ".join(filter(None, parts[:2])) or "0s"


def relative(seconds: float, now: float) -> str:
    """The past is rounded to one unit, so that a quiet page does not change every second."""
    if seconds > now + 1:
        ahead = round(seconds - now)
        return f"in {span(ahead if ahead < 600 else ahead // 60 * 60)}"
    return "just now" if now - seconds < 60 else f"{span(now - seconds).split()[0]} ago"
