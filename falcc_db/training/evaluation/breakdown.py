"""Held-out results by group and region, in blocks that are fit to publish.

Withholding the results of a few people is not enough, because a total less the other blocks would
give them. So every block holds ten people or more, and so does whatever a subtraction leaves.
"""

from collections.abc import Iterator

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.regions import Regions
from falcc_db.model.summary import Block
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats, Mask


def break_down(decisions: Floats, sample: Sample, regions: Regions) -> tuple[Block, ...]:
    """`regions` are the final model's, so that the results match the regions that it reports."""
    region_of = regions.assign(sample.values)

    def block(group: str, region: int | None, rows: Mask) -> Block:
        shares = (decisions[rows], decisions[rows] == sample.outcomes[rows])
        rate, accuracy = (float(np.average(s, weights=sample.headcounts[rows])) for s in shares)
        return Block(group, region, _people(sample, rows), rate, accuracy)

    blocks = []
    for name, rows in _groups(sample):
        cells = [(n, rows & (region_of == n)) for n in range(len(regions))]
        shown = [(n, cell) for n, cell in cells if _people(sample, cell) >= MIN_PEOPLE]
        rest = rows & ~np.isin(region_of, [n for n, _ in shown])
        if 0 < _people(sample, rest) < MIN_PEOPLE:
            shown = sorted(shown, key=lambda each: each[1].sum())[1:]
        blocks += [block(name, None, rows), *(block(name, n, cell) for n, cell in shown)]
    return tuple(blocks)


def _groups(sample: Sample) -> Iterator[tuple[str, Mask]]:
    """The small groups count as one. If that is still too few, they join the largest group."""
    people = sample.people_in(sample.group_of, sample.group_count)
    few = (people < MIN_PEOPLE)[sample.group_of]
    stand_alone = _people(sample, few) >= MIN_PEOPLE
    for group in np.flatnonzero(people >= MIN_PEOPLE):
        name, rows = sample.groups.names[group], sample.group_of == group
        if group == people.argmax() and few.any() and not stand_alone:
            name, rows = f"{name}, with under {MIN_PEOPLE} others", rows | few
        yield name, rows
    if stand_alone:
        yield f"(groups of under {MIN_PEOPLE})", few


def _people(sample: Sample, rows: Mask) -> int:
    return len(np.unique(sample.person_of[rows]))
