"""The chart of docs/performance.md: each rollout's time beside its peer's."""

from html import escape

from benchmarks.results import Result

PEERS = ("openshift-deploy", "Deployment")
WIDTH, LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, GROUP_HEIGHT = 760, 250, 330, 16, 50


def svg(results: list[Result]) -> str:
    races = [result for result in results if any(peer in result.medians for peer in PEERS)]
    parts = [
        _text(10, 22, "Median time of a rollout. Shorter is better; each pair has its own scale.", bold=True)
    ]
    for row, race in enumerate(races):
        top = 40 + row * GROUP_HEIGHT
        parts.append(_text(10, top + BAR_HEIGHT + 5, race.measure))
        for place, (name, seconds) in enumerate(race.medians.items()):
            y, length = top + place * (BAR_HEIGHT + 2), BAR_WIDTH * seconds / max(race.medians.values())
            bar = f'width="{length:.0f}" height="{BAR_HEIGHT}"'
            colour = "#9aa0a6" if name in PEERS else "#1a73e8"
            parts.append(f'<rect x="{LABEL_WIDTH}" y="{y}" {bar} fill="{colour}"/>')
            parts.append(_text(LABEL_WIDTH + length + 6, y + 13, f"{seconds:.2f} s  {name}"))
    size = f'width="{WIDTH}" height="{40 + len(races) * GROUP_HEIGHT}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


def _text(x: float, y: float, text: str, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{weight}>{escape(text)}</text>'
