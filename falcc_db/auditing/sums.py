"""Which sums can be published together without telling on a few people.

A published rate gives a sum over some cells of a table. A reader can work out every linear
combination of such sums, and nothing else. So the sums are safe if no combination of them rests on
cells that hold fewer than ten people in all.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import TypeAlias

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_exporters.arrays import Floats

Combination: TypeAlias = dict[int, float]
"""A factor for each cell that counts in it."""
TINY = 1e-9
MOST_SEARCHED, MOST_STEPS = 60, 400
"""A sum is refused if proving it safe would take a search of more combinations or steps."""


class Sums:
    """The sums that are published so far. `people` has the size of each cell.

    The `known` sums, each given by its cells, are published already. It works fastest if the
    cells come in the order in which their sums will be offered.
    """

    def __init__(self, people: Floats, known: Iterable[Collection[int]] = ()) -> None:
        # Large cells are numbered last, so that elimination takes them first.
        order = np.argsort(people >= MIN_PEOPLE, kind="stable")
        self._people, self._numbers = people[order], np.argsort(order).tolist()
        self._first_large = int(np.sum(people < MIN_PEOPLE))
        self._by_last_cell: dict[int, Combination] = {}
        self._of_small = np.zeros((3, 0))
        """A basis of the combinations in which no large cell is left, with a column for each of
        their entries: the member of the basis, the cell and its factor."""
        for cells in _apart(known):
            self.offer(cells, is_known=True)

    def offer(self, cells: Iterable[int], *, is_known: bool = False) -> bool:
        """Publish the sum of these cells if that is safe, and say whether it was."""
        row = self._reduced({self._numbers[cell]: 1.0 for cell in cells}, self._first_large)
        if row and max(row) < self._first_large:
            entries = [[len(self._by_last_cell)] * len(row), list(row), list(row.values())]
            if row := self._reduced(row, 0):
                of_small = np.hstack([self._of_small, np.array(entries)])
                if not is_known and _tells(of_small, self._people):
                    return False
                self._of_small = of_small
        if row:
            self._by_last_cell[max(row)] = row
        return True

    def _reduced(self, row: Combination, lowest: int) -> Combination:
        """Subtract what is known, until the last cell is below `lowest` or is last in nothing."""
        while row and (last := max(row)) >= lowest and last in self._by_last_cell:
            known = self._by_last_cell[last]
            times = row[last] / known[last]
            for cell, factor in known.items():
                row[cell] = row.get(cell, 0) - times * factor
                if abs(row[cell]) < TINY:
                    del row[cell]
        return row


def _apart(sums: Iterable[Collection[int]]) -> Iterable[list[int]]:
    """Take the smaller sums out of the larger, which tells the same and is easier to prove safe."""
    owners: dict[int, int] = {}
    sizes: dict[int | None, int] = {}
    for number, cells in enumerate(sorted(sums, key=len)):
        held = Counter(map(owners.get, cells))
        left = [cell for cell in cells if held[owners.get(cell)] != sizes.get(owners.get(cell))]
        if owners.keys().isdisjoint(left):
            owners |= dict.fromkeys(left, number)
            sizes[number] = len(left)
        yield left


def _tells(basis: Floats, people: Floats) -> bool:
    """Whether the last of the basis, with some multiples of the others, rests on a few people."""
    (rows, cells), factors = basis[:2].astype(np.intp), basis[2]
    # A member that has ten people to itself brings them into every combination that uses it.
    while True:
        is_own = np.bincount(cells)[cells] == 1
        is_safe = np.bincount(rows, people[cells] * is_own) >= MIN_PEOPLE
        if is_safe[-1]:
            return False
        if not is_safe.any():
            break
        cells, factors, rows = (each[~is_safe[rows]] for each in (cells, factors, rows))
    (members, rows), (used, cells) = (
        np.unique(each, return_inverse=True) for each in (rows, cells)
    )
    if len(members) > MOST_SEARCHED:
        return True
    matrix = np.zeros((len(members), len(used)))
    matrix[rows, cells] = factors
    return _can_shrink(matrix[-1], matrix[:-1], people[used])


def _can_shrink(row: Floats, others: Floats, people: Floats) -> bool:
    """Search for the multiples of `others` that cancel all of `row` but a few people.

    Each step takes the largest cell that is still open, and either cancels it or keeps it.
    """
    open_ = [(row, others, np.zeros(len(row), bool))]
    for _ in range(MOST_STEPS):
        if not open_:
            return False
        row, others, is_kept = open_.pop()
        is_left, can_change = np.abs(row) > TINY, (np.abs(others) > TINY).any(axis=0)
        if people[is_left].sum() < MIN_PEOPLE:
            return True
        is_kept = is_kept | is_left & ~can_change
        if people[is_kept].sum() < MIN_PEOPLE:
            cell = np.argmax(people * (is_left & ~is_kept))
            pivot = others[np.argmax(np.abs(others[:, cell]))]
            pivot = pivot / pivot[cell]
            open_.append((row, others, is_kept | (np.arange(len(row)) == cell)))
            open_.append(
                (row - row[cell] * pivot, others - np.outer(others[:, cell], pivot), is_kept)
            )
    return True
