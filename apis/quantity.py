"""Kubernetes resource quantities, such as `500m`, `1.5Gi` and `1e3`."""

import re
from fractions import Fraction
from functools import lru_cache

_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]))?"
)
_MULTIPLIERS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate("num kMGTPE", start=-3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}
_MAX_LENGTH = 64


def parse(value: object) -> Fraction | None:
    """The exact amount, or None if the value is not a quantity. JSON numbers are quantities too."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    if isinstance(value, int):
        return Fraction(value)
    spelling = str(value).strip()
    return _parse(spelling) if len(spelling) <= _MAX_LENGTH else None


@lru_cache(maxsize=1024)
def _parse(spelling: str) -> Fraction | None:
    match = _QUANTITY.fullmatch(spelling)
    if match is None:
        return None
    number, exponent, unit = match.groups()
    return Fraction(number) * (_MULTIPLIERS[unit] if unit else Fraction(10) ** int(exponent or 0))
