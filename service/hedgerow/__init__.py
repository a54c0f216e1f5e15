"""Live decisions from Kafka.

`Stream` runs the engine in your own process, `replay` and `compare` run it on a data frame, and `Client` talks to
a worker.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hedgerow.backtest.frames import compare, replay
    from hedgerow.client import Client
    from hedgerow.engine.messages import Decision
    from hedgerow.engine.rejected import Rejected
    from hedgerow.engine.state.summary import Summary
    from hedgerow.notebook import Stream, Trace

__all__ = ["Client", "Decision", "Rejected", "Stream", "Summary", "Trace", "compare", "replay"]

# Imported on first use: numba and the Kafka clients are slow to load, and few programs need both.
_HOMES = {
    "Client": "client",
    "Decision": "engine.messages",
    "Rejected": "engine.rejected",
    "Stream": "notebook",
    "Summary": "engine.state.summary",
    "Trace": "notebook",
    "compare": "backtest.frames",
    "replay": "backtest.frames",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
    return getattr(import_module(f"hedgerow.{_HOMES[name]}"), name)
