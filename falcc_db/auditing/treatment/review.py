"""Declined people beside matched approved ones of the reference, for a reviewer to read."""

from collections.abc import Iterator

import numpy as np

from falcc_db.auditing.treatment.likeness import Likeness

MOST_PAIRS = 25


def matched_pairs(likeness: Likeness, group: str) -> Iterator[tuple[int, int]]:
    """Yield the positions of a declined person and a match, starting with the best qualified.

    Two people are close if each control adds about as much for both, and as much is due to both.
    Nobody is a match twice.
    """
    people, due = likeness.people, likeness.due
    declined = np.flatnonzero(people.of(group) & (people.got == 0))
    approved = np.flatnonzero(people.of(likeness.reference) & (people.got == 1))
    points = np.column_stack([*likeness.added, due])
    for person in declined[np.argsort(-due[declined], kind="stable")][:MOST_PAIRS]:
        if len(approved):
            nearest = np.abs(points[approved] - points[person]).sum(axis=1).argmin()
            yield int(person), int(approved[nearest])
            approved = np.delete(approved, nearest)
