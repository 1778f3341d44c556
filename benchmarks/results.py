"""What a benchmark reports: samples, and figures set against their targets."""

import random
import statistics
from dataclasses import dataclass, field

RESAMPLES = 2000


def median(samples: list[float]) -> float:
    return statistics.median(samples)


def spread(samples: list[float], unit: str = "s") -> str:
    """The median, with the first and third quartiles."""
    scale, digits = (1000, 1) if unit == "ms" else (1, 3 if median(samples) < 1 else 2)
    low, middle, high = statistics.quantiles(samples, method="inclusive") if samples[1:] else samples * 3
    return f"{middle * scale:.{digits}f} {unit} ({low * scale:.{digits}f}-{high * scale:.{digits}f})"


@dataclass(frozen=True)
class Result:
    measure: str
    figure: str
    target: str
    met: bool
    detail: str = ""
    medians: dict[str, float] = field(default_factory=dict)
    """Seconds by contestant, for the chart."""

    def row(self) -> str:
        cells = (self.measure, self.figure, self.target, "yes" if self.met else "**no**", self.detail)
        return f"| {' | '.join(cells)} |"


def time_ratio(measure: str, samples: dict[str, list[float]], limit: float, unit: str = "s") -> Result:
    """The first contestant's median over the second's."""
    ours, theirs = samples.values()
    ratio, (low, high) = median(ours) / median(theirs), interval(ours, theirs)
    figure = f"{ratio:.2f}x ({low:.2f}-{high:.2f})"
    return Result(measure, figure, f"≤ {limit}x", ratio <= limit, *_shown(samples, unit))


def interval(first: list[float], second: list[float]) -> tuple[float, float]:
    """A 90% bootstrap interval for the ratio of the medians.

    Equally many samples are rounds in which the two alternated. They stay paired, as the machine drifts.
    """
    chance, ratios = random.Random(0), []
    for _ in range(RESAMPLES):
        picks = chance.choices(range(len(first)), k=len(first))
        paired = len(first) == len(second)
        others = [second[pick] for pick in picks] if paired else chance.choices(second, k=len(second))
        ratios.append(median([first[pick] for pick in picks]) / median(others))
    low, *_, high = statistics.quantiles(ratios, n=20)
    return low, high


def speed_up(measure: str, samples: dict[str, list[float]], least: float) -> Result:
    ours, theirs = map(median, samples.values())
    low, high = interval(*reversed(samples.values()))
    figure = f"{theirs / ours:.1f}x faster ({low:.1f}-{high:.1f})"
    return Result(measure, figure, f"≥ {least}x", theirs / ours >= least, *_shown(samples, "s"))


def _shown(samples: dict[str, list[float]], unit: str) -> tuple[str, dict[str, float]]:
    detail = "; ".join(f"{name} {spread(values, unit)}" for name, values in samples.items())
    runs = len(next(iter(samples.values())))
    return f"{detail}; {runs} runs", {name: median(values) for name, values in samples.items()}
