"""Trying a bandit learner on full losses: it sees one sampled loss a round, and is judged on all of them."""

from collections.abc import Iterable
from typing import Any

from hedgerow.engine.answers import chance
from hedgerow.engine.commands import UNTIMED, Command, Invalid, Losses, SimulatedDraw
from hedgerow.engine.engine import Engine
from hedgerow.engine.kernel.rules import WRONG_KIND
from hedgerow.engine.learners.selection import Learners
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import BANDIT, Reason
from hedgerow.engine.queue import Queue
from hedgerow.engine.rejected import Rejected
from hedgerow.engine.state.entry import NO_STREAM
from hedgerow.errors import UsageError


class BanditSimulation(Engine):
    def __init__(self, learners: Learners, seed: int, limits: Limits | None = None) -> None:
        for each in learners.live:
            if "bandit" not in each.learner.feedback:
                raise UsageError(each.explain(WRONG_KIND, BANDIT).detail)
        super().__init__(learners, limits)
        self._seed = seed

    def submit(self, queue: Queue, commands: Iterable[tuple[Any, Command]]) -> None:
        super().submit(queue, ((key, self._drawn(queue, key, command)) for key, command in commands))

    def _drawn(self, queue: Queue, key: bytes, command: Command) -> Command:
        if isinstance(command, Invalid):
            return command
        if type(command) is not Losses:
            return Invalid(UNTIMED, Rejected(Reason.FEEDBACK, "a bandit trial takes only `losses`, a round a message"))
        queue.play()  # The draw depends on the round's number.
        drawn = chance(self._seed, key, self.store.streams.get(key, NO_STREAM).rounds + 1)
        return SimulatedDraw(command.message, command.values, drawn)
