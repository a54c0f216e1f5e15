"""Finding the field that was meant to carry the feedback, in a message that has none."""

from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache

import msgspec

from hedgerow.engine.messages import Message, Reason
from hedgerow.engine.rejected import UNREADABLE, Rejected

_OTHER_WORDS = {
    "outcome": ("actual", "observed", "observation", "truth", "ground_truth", "target", "y", "y_true", "realized"),
    "loss": ("reward", "cost"),
    "losses": ("rewards", "costs"),
    "rounds": (),
    "relatives": ("returns",),
}
_MEANT = {word: field for field, words in _OTHER_WORDS.items() for word in (field, *words)}
_HARMLESS = {*Message.__struct_fields__, "round"}
# One letter more, less or different, but not `host`, `lots` or `outcome_id`.
_LIKENESS = 0.83

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def check_spelling(value: bytes) -> None:
    """Feedback is numbers, so a field that holds text, or nothing, is harmless whatever its name."""
    fields: dict[str, msgspec.Raw] = {}
    with suppress(*UNREADABLE):
        fields = _fields(value)
    for name in sorted(fields.keys() - _HARMLESS)[:100]:
        if (meant := _meant(name[:40].lower())) and memoryview(fields[name])[0] not in b'"n':
            raise Rejected(Reason.INVALID, f"{name[:40]!r} is not a field, so no round is played: send it as `{meant}`")


@lru_cache(maxsize=1024)
def _meant(name: str) -> str | None:
    return next((_MEANT[word] for word in get_close_matches(name, _MEANT, 1, _LIKENESS)), None)
