"""The tickets of one engine, and which of them the next commit must write.

A message first claims its ticket's cells, which are blank and closed if it has none. Only the loop opens and closes
them, and a closed ticket is the same as none: `sweep` frees it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from hedgerow.engine.kernel.memory import HEAD, QUOTA, TICKET, Quota
from hedgerow.engine.kernel.pending import ISSUED
from hedgerow.engine.limits import Limits
from hedgerow.engine.messages import BANDIT, TICKET_MARK
from hedgerow.engine.state.actions import Actions
from hedgerow.engine.state.snapshot import state_error
from hedgerow.engine.state.ticket_format import DRAWN, Cells, Layout, check_fit, load

if TYPE_CHECKING:
    from hedgerow.engine.state.entry import Entry

_STATUS, _SERIAL, _OLDER, _NEWER = map(TICKET.cell.__getitem__, ("status", "serial", "older", "newer"))


class Ticket(msgspec.Struct, eq=False, gc=False):
    key: bytes
    layout: Layout
    cells: Cells
    address: float
    stored: bool


class Tickets:
    def __init__(self, limits: Limits) -> None:
        self.quota = QUOTA.flatten(Quota(limits.tickets, limits.state_bytes))
        self.quota_address = self.quota.ctypes.data
        self.by_key: dict[bytes, Ticket] = {}
        self.claimed: list[Ticket] = []
        """By the messages that are waiting for the loop."""
        self._by_address: dict[float, Ticket] = {}
        self._unsaved: dict[bytes, Ticket] = {}
        self._deleted: list[bytes] = []

    @property
    def size(self) -> int:
        return int(self.quota.item(QUOTA.cell["used"]))

    @property
    def expired(self) -> int:
        return int(self.quota.item(QUOTA.cell["expired"]))

    def allow(self, size: int) -> None:
        self.quota[QUOTA.cell["bytes"]] = size

    def add(self, key: bytes, layout: Layout, cells: Cells) -> Ticket:
        address = float(cells.buffer_info()[0])
        ticket = self.by_key[key] = self._by_address[address] = Ticket(key, layout, cells, address, False)
        return ticket

    def sweep(self, aged: Iterable[float]) -> None:
        """After the loop has run: note what it may have changed, and free what is closed."""
        claimed, self.claimed = self.claimed, []
        claimed += map(self._by_address.__getitem__, aged)
        for ticket in claimed:
            if ticket.cells[_STATUS]:
                self._unsaved[ticket.key] = ticket
            elif self._by_address.pop(ticket.address, None):
                del self.by_key[ticket.key]
                self._unsaved.pop(ticket.key, None)
                if ticket.stored:
                    self._deleted.append(ticket.key)

    def drop(self, stream: "Entry") -> None:
        for ticket in self._of(stream):
            ticket.cells[_STATUS] = 0
            self.quota[QUOTA.cell["used"]] -= ticket.layout.size
            self.claimed.append(ticket)
        self.sweep(())

    def renumber(self, stream: "Entry", before: Actions) -> None:
        """After a removal, give each open draw its action's new column, or −1."""
        columns = [stream.actions.columns.get(name, -1) for name in before.names] + [-1]
        for ticket in self._of(stream) if stream.kind == BANDIT else ():
            if ticket.cells[_STATUS] == ISSUED and (old := int(ticket.cells[DRAWN])) != columns[old]:
                ticket.cells[DRAWN], self._unsaved[ticket.key] = columns[old], ticket

    def checkpoint(self) -> dict[bytes, bytes | None]:
        """The records of the tickets that changed since the last call; None for one that is gone."""
        records: dict[bytes, bytes | None] = dict.fromkeys(self._deleted)
        for key, ticket in self._unsaved.items():
            records[key], ticket.stored = ticket.layout.dump(ticket.cells), True
        self._unsaved, self._deleted = {}, []
        return records

    def records(self) -> dict[bytes, bytes]:
        return {key: ticket.layout.dump(ticket.cells) for key, ticket in self.by_key.items()}

    def restore(self, records: dict[bytes, bytes], streams: Mapping[bytes, "Entry"]) -> None:
        """Call it once, when the streams are restored. It empties `records`, and may raise `StateError`."""
        found: dict[bytes, list[Ticket]] = defaultdict(list)
        while records:
            key, data = records.popitem()
            ticket = self.add(key, *load(key, data))
            ticket.stored = True
            found[key.partition(TICKET_MARK)[0]].append(ticket)
        for key in found.keys() - streams.keys():
            raise state_error(key, "has tickets but no snapshot")
        for key, stream in streams.items():
            if (tickets := found.get(key, [])) or stream.open_tickets:
                self._link(stream, sorted(tickets, key=lambda ticket: ticket.cells[_SERIAL]))

    def _link(self, stream: "Entry", tickets: list[Ticket]) -> None:
        stored = [(ticket.layout, ticket.cells) for ticket in tickets]
        check_fit(stream.key, stream.kind, stream.actions, stream.open_tickets, stored)
        for older, newer in pairwise(tickets):
            older.cells[_NEWER], newer.cells[_OLDER] = newer.address, older.address
        stream.cells[HEAD.cell["pending.oldest"]] = tickets[0].address
        stream.cells[HEAD.cell["pending.newest"]] = tickets[-1].address
        self.quota[QUOTA.cell["used"]] += sum(ticket.layout.size for ticket in tickets)

    def _of(self, stream: "Entry") -> Iterator[Ticket]:
        address = stream.cells.item(HEAD.cell["pending.oldest"])
        while address:
            yield (ticket := self._by_address[address])
            address = ticket.cells[_NEWER]
