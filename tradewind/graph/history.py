"""Each user's events, oldest first: the users' side of the bipartite graph."""

from __future__ import annotations

import numpy as np

from tradewind.graph.kernel import grown, kernel, step
from tradewind.store.state import State

MAX_LENGTH = 2_048
MOST_OUTGROWN = 50_000  # items remembered beyond a history; only a bot meets more
_NO_ITEMS = np.zeros(0, np.int32)

ENTRY = np.dtype(
    [
        ("item", "<i4"),
        ("time", "<u4"),
        ("quantity", "<u2"),  # see quantity_code
        ("kind", "u1"),
        ("price", "u1"),  # see price_code
        ("marks", "u1"),
    ]
)
# The low bits of `marks`. Its high four hold the discount, in fifteenths of the price.
OPENS_VISIT, RETURNED, IN_CART = 1, 2, 4
RETURNED_WEIGHT = 0.1


class Histories:
    """All histories share one arena, so that a user costs bytes and not Python objects.

    A history that outgrows its block moves to the arena's end. When the arena is full it is
    copied without the blocks that were left behind.
    """

    def __init__(self) -> None:
        self.entries = np.zeros(0, ENTRY)
        self.start = np.zeros(0, np.int64)
        self.length = np.zeros(0, np.int32)
        self.capacity = np.zeros(0, np.int32)
        self._end = 0
        self._outgrown: dict[int, np.ndarray] = {}

    @property
    def arena(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For kernels: all entries, and each user's start and length, until the next write."""
        return self.entries, self.start, self.length

    def of(self, user: int) -> np.ndarray:
        """A view of one history, valid until the next write. A negative user has none."""
        if user < 0:
            return self.entries[:0]
        start = self.start[user]
        return self.entries[start : start + self.length[user]]

    def outgrown_by(self, user: int) -> np.ndarray:
        """The items of the user's events that no longer fit in their history."""
        return self._outgrown.get(user, _NO_ITEMS)

    def note_outgrown(self, user: int, items: np.ndarray) -> None:
        if len(items) and len(held := self.outgrown_by(user)) < MOST_OUTGROWN:
            self._outgrown[int(user)] = np.union1d(held, items)

    def add_users(self, users: int) -> None:
        self.start = grown(self.start, users)
        self.length = grown(self.length, users)
        self.capacity = grown(self.capacity, users)

    def reserve(self, users: np.ndarray) -> None:
        """Make room for one more entry for each mention of a user."""
        users, counts = _count_runs(np.sort(users))
        needed = _space_needed(users, counts, self.length, self.capacity)
        if self._end + needed > len(self.entries):
            self._compact(spare=needed)
            needed = _space_needed(users, counts, self.length, self.capacity)
            self.entries = grown(self.entries, self._end + needed)
        self._end = _move(
            users, counts, self.entries, self.start, self.length, self.capacity, self._end
        )

    def replace(self, user: int, entries: np.ndarray) -> None:
        self.note_outgrown(user, entries["item"][:-MAX_LENGTH])
        entries = entries[-MAX_LENGTH:].copy()
        self.length[user] = 0
        self.reserve(np.full(len(entries), user, np.int32))
        self.length[user] = len(entries)
        self.of(user)[:] = entries

    def keep_users(self, users: np.ndarray) -> None:
        """Renumber these users from zero and drop all others, leaving no trace in the arena."""
        self.start, self.length = self.start[users], self.length[users]
        self.capacity = self.capacity[users]
        rows = np.flatnonzero(np.isin(users, list(self._outgrown))).tolist()
        self._outgrown = {row: self._outgrown[users[row]] for row in rows}
        self._compact(spare=0)

    def wipe(self, user: int) -> None:
        start = self.start[user]
        self.entries[start : start + self.capacity[user]] = 0
        self._outgrown.pop(user, None)
        self.length[user] = 0

    def state(self, users: int) -> State:
        length = self.length[:users]
        entries = _gather(self.entries, self.start, length)
        return {"entries": entries, "length": length, "outgrown": self._outgrown}

    def restore(self, state: State) -> None:
        self.entries, self.length = state["entries"], state["length"]
        self.capacity = self.length.copy()
        self.start = np.cumsum(self.length, dtype=np.int64) - self.length
        self._end, self._outgrown = len(self.entries), state["outgrown"]

    def _compact(self, spare: int) -> None:
        self.capacity = np.minimum(self.capacity, self.length + self.length // 16 + 1)
        used = int(self.capacity.sum())
        entries = np.zeros(used + spare + max(used // 8, 1 << 18), ENTRY)
        self._end = _repack(self.entries, entries, self.start, self.length, self.capacity)
        self.entries = entries


@step
def insert(history: np.ndarray, length: int, time: int) -> tuple[int, int]:
    """Open a gap for an entry of that time. Gives its place, -1 if too old, and the new length."""
    place = length
    while place > 0 and history[place - 1].time > time:
        place -= 1
    if length < MAX_LENGTH:
        for index in range(length, place, -1):
            history[index] = history[index - 1]
        return place, length + 1
    for index in range(place - 1):
        history[index] = history[index + 1]
    return place - 1, length


@kernel
def _count_runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.empty_like(ordered), np.zeros_like(ordered)
    run = -1
    for index in range(len(ordered)):
        run += index == 0 or ordered[index] != ordered[index - 1]
        values[run] = ordered[index]
        counts[run] += 1
    return values[: run + 1], counts[: run + 1]


@step
def _new_capacity(wanted: int, capacity: int) -> int:
    """The size of the block that a history must move to, or 0 if it can stay."""
    wanted = min(wanted, MAX_LENGTH)
    return 0 if wanted <= capacity else min(wanted + wanted // 8 + 1, MAX_LENGTH)


@kernel
def _space_needed(
    users: np.ndarray, counts: np.ndarray, length: np.ndarray, capacity: np.ndarray
) -> int:
    needed = 0
    for index, user in enumerate(users):
        needed += _new_capacity(length[user] + counts[index], capacity[user])
    return needed


@kernel
def _move(
    users: np.ndarray,
    counts: np.ndarray,
    entries: np.ndarray,
    start: np.ndarray,
    length: np.ndarray,
    capacity: np.ndarray,
    end: int,
) -> int:
    blank = np.zeros(1, entries.dtype)
    for index, user in enumerate(users):
        size = _new_capacity(length[user] + counts[index], capacity[user])
        if size:
            for offset in range(length[user]):
                entries[end + offset] = entries[start[user] + offset]
                entries[start[user] + offset] = blank[0]  # or erasure would miss this copy
            start[user], capacity[user] = end, size
            end += size
    return end


@kernel
def _repack(
    old: np.ndarray, new: np.ndarray, start: np.ndarray, length: np.ndarray, capacity: np.ndarray
) -> int:
    end = 0
    for user in range(len(length)):
        for offset in range(length[user]):
            new[end + offset] = old[start[user] + offset]
        start[user] = end
        end += capacity[user]
    return end


def _gather(entries: np.ndarray, start: np.ndarray, length: np.ndarray) -> np.ndarray:
    packed = np.zeros(int(length.sum()), ENTRY)
    _repack(entries, packed, start.copy(), length, length)
    return packed
