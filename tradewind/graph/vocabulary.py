"""Text ids stop at the edge: inside, everything is a small integer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

ABSENT = -1  # no name was given
UNKNOWN = -2  # a name was given that has no number yet


class Vocabulary:
    """Numbers names in the order in which they are first added."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = list(names)
        self.numbers: dict[str | None, int] = {name: n for n, name in enumerate(self.names)}
        self.numbers[None] = ABSENT

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str | None) -> int:
        """The name's number, or a negative one."""
        return self.numbers.get(name, UNKNOWN)

    def find_all(self, names: Sequence[str | None]) -> np.ndarray:
        return np.fromiter(map(self.numbers.get, names, repeat(UNKNOWN)), np.int32, len(names))

    def add(self, name: str | None) -> int:
        number = self.numbers.get(name)
        if number is None:
            assert name is not None
            number = self.numbers[name] = self.add_unfindable(name)
        return number

    def add_unfindable(self, name: str) -> int:
        """Take a number for something that shares its name with no right to be found by it."""
        self.names.append(name)
        return len(self.names) - 1
