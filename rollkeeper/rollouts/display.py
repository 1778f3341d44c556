"""Prints: redrawn in place on a terminal, as plain lines in a pipe, or as JSON or YAML."""

import sys
from collections.abc import Iterable
from typing import Self

import msgspec
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from controller.summary.report import Report
from rollkeeper import escaping
from rollkeeper.rollouts import rendering


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def show(lines: Iterable[Text]) -> None:
    _console().print(Text("\n").join(lines), soft_wrap=True)


def show_data(value: object, form: str, *, streaming: bool = False) -> None:
    """`form` is `json` or `yaml`. A stream of JSON has one document on each line."""
    data = msgspec.json.encode(value)
    if form == "yaml":
        text = ("---\n" if streaming else "") + escaping.yaml_text([msgspec.json.decode(data)])
    else:
        text = escaping.json_text((data if streaming else msgspec.json.format(data)).decode()) + "\n"
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def tell(message: str) -> None:
    """On stderr, so that a script which counts rows finds none."""
    print(rendering.printable(message), file=sys.stderr)


def warn(message: str) -> None:
    tell(f"warning: {message}")


class Screen:
    """A view that changes. Its last frame stays on the terminal."""

    def __init__(self, form: str = "") -> None:
        self._form = form
        self._console = _console()
        interactive = not form and self._console.is_interactive and sys.stdout.isatty()
        self._live = Live(console=self._console, auto_refresh=False) if interactive else None
        self._data: object = None
        self._lines: set[tuple[str, ...]] = set()

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    @property
    def shows_images(self) -> bool:
        """The lines for a pipe name none."""
        return bool(self._form or self._live)

    def progress(self, report: Report) -> None:
        ascii_only = self._console.options.ascii_only
        self.update(report, rendering.progress(report, ascii_only=ascii_only), rendering.progress_log(report))

    def update(self, data: object, frame: list[Text], log: list[Text]) -> None:
        """A terminal gets `frame`, a pipe gets the lines of `log` that are new, and `-o` gets `data`."""
        if data == self._data:
            return
        self._data = data
        if self._form:
            show_data(data, self._form, streaming=True)
        elif self._live:
            self._live.update(Group(*frame), refresh=True)
        else:
            # By words, because one longer cell changes the spacing of a whole table.
            lines = {tuple(line.plain.split()): line for line in log}
            if new := [line for key, line in lines.items() if key not in self._lines]:
                show(new)
            self._lines = set(lines)
