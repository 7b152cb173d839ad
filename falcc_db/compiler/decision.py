"""FALCC's online phase as values. This is the twin of `Model.judge`."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from falcc_db.compiler.dialect import Constant, Dialect
from falcc_db.compiler.passes import SCORE_PASSES, run_passes
from falcc_db.compiler.placement import coordinate_sql, region_sql
from falcc_db.compiler.reading import Maker, Reading, value
from falcc_db.compiler.values import Read, Value, Write
from falcc_db.model.model import Model
from falcc_db.model.probability import slopes_of
from falcc_db.model.regions import Axis


class Decision(Maker):
    """The reasons give their own way to write the `scores`, which shares the trees' leaves."""

    def __init__(self, reading: Reading, scores: Sequence[Write] = ()) -> None:
        self.reading, self.model, self.dialect = reading, reading.model, reading.dialect
        self.prefix = reading.prefix
        self.scores = [*scores] or [partial(reading.score, scorer) for scorer in self.model.scorers]

    @classmethod
    def of(cls, model: Model, dialect: Dialect, prefix: str = "") -> "Decision":
        """The decision for any row, after the passes that keep every score, region and member."""
        return cls(Reading(run_passes(model, SCORE_PASSES), dialect, prefix))

    def by_group(self, results: Sequence[Constant], read: Read) -> str:
        return self.dialect.pick(read(self.reading.group), results)

    @value("VARCHAR")
    def group_name(self, read: Read) -> str:
        return self.by_group(self.model.scoring_groups.names, read)

    @cached_property
    def point(self) -> list[Value]:
        """The row's coordinate on each axis of the regions."""
        columns = {column.name: column for column in self.model.columns}

        def coordinate(axis: Axis, read: Read) -> str:
            return coordinate_sql(axis, columns[axis.column], self.reading.inputs(read))

        axes = enumerate(self.model.regions.axes)
        return [self.let(f"point_{n}", "DOUBLE", partial(coordinate, axis)) for n, axis in axes]

    @value("INTEGER")
    def region(self, read: Read) -> str:
        nearest = region_sql(self.model.regions, list(map(read, self.point)), self.dialect)
        return self.dialect.cast(nearest, "INTEGER")

    def by_member(self, results: Sequence[Constant], read: Read, group: str | None = None) -> str:
        """The result for the member that serves the row's region, and its own or another group."""
        model_map, index = self.model.model_map, group or read(self.reading.group)
        if len(model_map) > 1:
            index = f"({read(self.region)} * {len(model_map[0])} + {index})"
        return self.dialect.pick(index, [results[member] for row in model_map for member in row])

    @value("INTEGER")
    def member(self, read: Read) -> str:
        return self.by_member(range(len(self.model.pool)), read)

    @value("INTEGER")
    def scorer(self, read: Read) -> str:
        return self.by_member([member.scorer for member in self.model.pool], read)

    def by_scorer(self, expressions: Sequence[str], scorer: Callable[[], str]) -> str:
        """The expression for that scorer, whose number is only asked for if it matters."""
        if len(set(expressions)) == 1:
            return expressions[0]
        return self.dialect.case(scorer(), expressions)

    @value("DOUBLE")
    def score(self, read: Read) -> str:
        return self.by_scorer([write(read) for write in self.scores], lambda: read(self.scorer))

    @value("DOUBLE")
    def cutoff(self, read: Read) -> str:
        cutoffs = [member.cutoff for member in self.model.pool]
        if len(set(cutoffs)) == 1:
            return self.dialect.double(cutoffs[0])
        return self.by_member(cutoffs, read)

    @value("INTEGER")
    def decision(self, read: Read) -> str:
        """This is 1 for the label's second value, 0 for its first, and NULL for an abstention."""
        above = self.dialect.cast(f"{read(self.score)} > {read(self.cutoff)}", "INTEGER")
        return self.reading.if_decided(above, read)

    @value("DOUBLE")
    def probability(self, read: Read) -> str:
        """The twin of `probabilities_of`. It is NULL for an abstention, or if there is no map."""
        pool, levels = self.model.pool, self.model.levels
        if not levels:
            return self.dialect.cast("NULL", "DOUBLE")
        knots = np.array([member.knots for member in pool], float)
        slopes = np.array([slopes_of(member.knots, levels) for member in pool])
        sql = self.dialect.interpolate(read(self.score), read(self.member), knots, slopes, levels)
        return self.reading.if_decided(sql, read)

    @cached_property
    def labels(self) -> list[str]:
        label = self.model.label
        return [self.dialect.typed(each, label.type, label.levels) for each in label.values]

    def prediction(self, read: Read) -> str:
        """The decision as one of the label's values."""
        label = self.model.label
        if label.values == ("0", "1") and "INT" in label.type:
            return self.dialect.cast(read(self.decision), label.type)
        return self.dialect.case(read(self.decision), self.labels)

    @cached_property
    def shortcut(self) -> Value:
        """The prediction for a score beyond all the cut-offs of the row's group, and else NULL.

        There the region does not matter, so long as the model has only one scorer.
        """
        cutoffs = self.model.cutoffs
        ends = cutoffs.min(axis=0).tolist(), cutoffs.max(axis=0).tolist()

        def write(read: Read) -> str:
            return self.dialect.beyond(
                read(self.score), read(self.reading.group), *ends, self.labels
            )

        return self.let("shortcut", self.model.label.type, write)
