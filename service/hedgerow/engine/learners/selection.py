"""Which learners run: a live one for each stream, chosen by its name, and the shadows beside it."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from hedgerow.engine.learners.configured import Configured
from hedgerow.sdk import Learner

DEFAULT = "auto"


class Learners:
    def __init__(
        self, learner: str | Learner | None, shadows: Sequence[str] = (), patterns: Mapping[str, str] | None = None
    ) -> None:
        """With no learner, new streams get the default, and stored ones keep their own."""
        patterns = patterns or {}
        by_spec = {spec: Configured(spec, live=True) for spec in dict.fromkeys(patterns.values())}
        self._default = Configured(DEFAULT if learner is None else learner, live=True)
        self._kept = by_spec | {DEFAULT: self._default} if learner is None else None
        self._patterns = {pattern: by_spec[spec] for pattern, spec in patterns.items()}
        self.live = [self._default, *by_spec.values()]

        kinds = {kind for each in self.live for kind in each.learner.feedback}
        wanted = [Configured(spec, live=False) for spec in dict.fromkeys(map(str.strip, shadows))]
        self.shadows = [each for each in wanted if kinds.intersection(each.learner.feedback)]
        self.left_out = [each.spec for each in wanted if each not in self.shadows]
        """Shadows that could never run, since they take no feedback that a live learner does."""
        self._shadows: dict[bool, list[Configured]] = {}

    def shadows_of(self, live: Configured) -> list[Configured]:
        """The live learner says whether the numbers are rewards, and its shadows follow."""
        if (maximize := live.learner.maximize) not in self._shadows:
            self._shadows[maximize] = [
                each if each.learner.maximize == maximize else Configured(each.spec, live=False, maximize=maximize)
                for each in self.shadows
            ]
        return self._shadows[maximize]

    def live_for(self, stream: str, stored: str | None = None) -> Configured:
        """`stored` is the spec of the learner that the stream has had."""
        for pattern, configured in self._patterns.items():
            if fnmatchcase(stream, pattern):
                return configured
        if stored is None or self._kept is None:
            return self._default
        if stored not in self._kept:
            self._kept[stored] = Configured(stored, live=True)
        return self._kept[stored]
