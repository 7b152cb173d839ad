"""Give the held-out results by group and region, in blocks that are fit to publish.

Withholding the results of a few people is not enough, because a total less the other blocks would
give them. So every block holds ten people or more, and so does whatever a subtraction leaves.
"""

from collections.abc import Iterator

import numpy as np

from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.regions import Regions
from falcc_db.model.summary import BlockFigures
from falcc_db.training.data.sample import Sample
from falcc_exporters.arrays import Floats, Mask


def break_down(decisions: Floats, sample: Sample, regions: Regions) -> tuple[BlockFigures, ...]:
    """`regions` are the final model's, so that the results match the regions that it reports."""
    region_of = regions.assign(sample.values)

    def share(values: Floats, rows: Mask) -> float:
        return float(np.average(values[rows], weights=sample.headcounts[rows]))

    def block(group: str, region: int | None, rows: Mask) -> BlockFigures:
        known, accuracy = rows & sample.has_outcome, None
        if sample.people_among(known) >= MIN_PEOPLE:
            accuracy = share(decisions == sample.outcomes, known)
        return BlockFigures(
            group, region, sample.people_among(rows), share(decisions, rows), accuracy
        )

    blocks = []
    for name, rows in _groups(sample):
        cells = [(n, rows & (region_of == n)) for n in range(len(regions))]
        shown = [(n, cell) for n, cell in cells if sample.people_among(cell) >= MIN_PEOPLE]
        rest = rows & ~np.isin(region_of, [n for n, _ in shown])
        if 0 < sample.people_among(rest) < MIN_PEOPLE:
            shown = sorted(shown, key=lambda each: each[1].sum())[1:]
        blocks += [block(name, None, rows), *(block(name, n, cell) for n, cell in shown)]
    return tuple(blocks)


def withheld_rows(sample: Sample) -> Mask:
    """The small groups count together. If they are still too few, they count in no figure."""
    few = (sample.group_sizes < MIN_PEOPLE)[sample.group_of]
    return few & (sample.people_among(few) < MIN_PEOPLE) & ~few.all()


def _groups(sample: Sample) -> Iterator[tuple[str, Mask]]:
    is_small = sample.group_sizes < MIN_PEOPLE
    for group in np.flatnonzero(~is_small):
        yield sample.groups.names[group], sample.group_of == group
    if sample.people_among(few := is_small[sample.group_of]) >= MIN_PEOPLE:
        yield f"(groups of under {MIN_PEOPLE})", few
