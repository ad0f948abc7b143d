"""Finds a user's row from a hash of the id, at a few bytes a user."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from tradewind.graph.kernel import brief_kernel, grown, kernel, step
from tradewind.graph.traits import USER_TRAIT_SLOTS, USER_TRAITS
from tradewind.store.state import State

USER = np.dtype(
    [("key", "<u8"), ("basket", "<u4"), ("region", "<i4"), ("standing", "u1"), ("stage", "u1")]
)
# A user's standing. Only a VISITOR, who is anonymous and has bought nothing, expires.
GONE, VISITOR, KNOWN = range(3)
_HASHER = blake2b(digest_size=8)  # copying one is quicker than making one


def user_key(user: str) -> int:
    """A cryptographic hash, so that nobody can craft an id that shares another's history."""
    return int.from_bytes(_digest(user), "little")


@step
def member_of(key: np.uint64) -> np.uint32:
    """The part of a key that marks a user's rows in shared samples, so that erasure finds them."""
    return np.uint32(key >> np.uint64(32))


def user_keys(users: Sequence[str]) -> np.ndarray:
    digests = {user: _digest(user) for user in set(users)}
    return np.frombuffer(bytearray().join(map(digests.__getitem__, users)), "<u8")


def _digest(user: str) -> bytes:
    hasher = _HASHER.copy()
    hasher.update(user.encode("utf-8", "surrogatepass"))
    return hasher.digest()


class Users:
    """An open-addressing table from key to row, with each user's few fixed facts."""

    def __init__(self) -> None:
        self.count = 0
        self.rows = np.zeros(0, USER)
        self.traits = np.zeros((0, USER_TRAITS), np.uint16)  # grows only for users with profiles
        self._slots = np.zeros(16, np.int32)  # a row plus one, or 0 when free

    def __len__(self) -> int:
        return int(np.count_nonzero(self.rows["standing"][: self.count]))

    def find(self, key: int) -> int:
        """The user's row, or -1."""
        return int(self._slots[_slot_of(self._slots, self.rows, np.uint64(key))]) - 1

    def add(self, keys: np.ndarray) -> np.ndarray:
        """The row for each key, made if missing."""
        most = self.count + len(keys)
        self.rows = grown(self.rows, most)
        if most * 4 > len(self._slots) * 3:
            self._reindex(most)
        rows, self.count = _add(self._slots, self.rows, self.count, keys)
        return rows

    def keep(self, rows: np.ndarray) -> None:
        """Renumber these users from zero and drop all others."""
        self.traits = self.traits[rows[rows < len(self.traits)]]
        self.restore({"rows": self.rows[rows], "traits": self.traits})

    def state(self) -> State:
        return {"rows": self.rows[: self.count], "traits": self.traits[: self.count]}

    def restore(self, state: State) -> None:
        self.rows, self.traits, self.count = state["rows"], state["traits"], len(state["rows"])
        self._reindex(self.count)

    def _reindex(self, most: int) -> None:
        self._slots = np.zeros(1 << (most * 3 // 2 + 8).bit_length(), np.int32)
        _index(self._slots, self.rows, self.count)


@brief_kernel
def traits_of(rows: np.ndarray, traits: np.ndarray, user: int) -> np.ndarray:
    """The user's profile traits, then one for the region of their latest event."""
    found = np.zeros(USER_TRAITS + 1, np.int32)
    for slot in range(USER_TRAITS if 0 <= user < len(traits) else 0):
        found[slot] = traits[user, slot]
    if user >= 0 and rows[user].region >= 0:
        found[USER_TRAITS] = USER_TRAIT_SLOTS - 1 - rows[user].region % (USER_TRAIT_SLOTS - 1)
    return found


@brief_kernel
def _slot_of(slots: np.ndarray, rows: np.ndarray, key: np.uint64) -> int:
    # The low bits choose the shard, so here they would all be alike.
    slot = np.int64(key >> np.uint64(24)) & (len(slots) - 1)
    while slots[slot] and rows[slots[slot] - 1].key != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot  # type: ignore[return-value]


@kernel
def _index(slots: np.ndarray, rows: np.ndarray, count: int) -> None:
    for row in range(count):
        slots[_slot_of(slots, rows, rows[row].key)] = row + 1


@kernel
def _add(
    slots: np.ndarray, rows: np.ndarray, count: int, keys: np.ndarray
) -> tuple[np.ndarray, int]:
    found = np.empty(len(keys), np.int32)
    for index, key in enumerate(keys):
        slot = _slot_of(slots, rows, key)
        if not slots[slot]:
            rows[count].key, rows[count].region = key, -1
            count += 1
            slots[slot] = count
        found[index] = slots[slot] - 1
    return found, count
