"""The unit in which `auto` remembers: the largest round so far, unless that was an outlier."""

from dataclasses import dataclass

from hedgerow.sdk import compiled

WINDOW = 50
# A unit OUTLIER times the size of every recent round is cut to CLIPPED times that size.
OUTLIER, CLIPPED = 256, 16


@dataclass
class Scale:
    unit: float = 0.0
    largest: float = 0.0
    """Of the rounds in this window."""
    largest_before: float = 0.0
    rounds: float = 0.0


@compiled
def rescale(scale: Scale, size: float) -> tuple[float, float]:
    """Count a round of positive size. Returns the unit, and the factor for all that is remembered.

    When the unit grows, memories shrink to keep their value. When it is cut they do not grow, so the outlier
    and all before it lose their weight at once, however large it was.
    """
    if scale.rounds == WINDOW:
        scale.largest_before, scale.largest, scale.rounds = scale.largest, 0.0, 0
    scale.rounds += 1
    scale.largest = max(scale.largest, size)
    old, recent = scale.unit, max(scale.largest, scale.largest_before)
    scale.unit = CLIPPED * recent if old > OUTLIER * recent else max(old, size)
    return scale.unit, min(old / scale.unit, 1.0)
