"""The reasons for an unfavourable decision as values: the twin of `model.reasons`."""

from collections.abc import Callable, Sequence
from functools import partial

from falcc_db.compiler.decision import Decision
from falcc_db.compiler.dialect import Dialect, add_up
from falcc_db.compiler.directions import direction_sql, wording_sql
from falcc_db.compiler.inputs import label_index_sql
from falcc_db.compiler.reading import Maker, Reading, value
from falcc_db.compiler.shortfalls import ScorerParts
from falcc_db.compiler.turning import turning_sql
from falcc_db.compiler.values import Read, Value, Write
from falcc_db.model import reasons
from falcc_db.model.directions import named_values, ordinary_range
from falcc_db.model.model import Model
from falcc_db.model.shortfalls import MOST_POINTS


def favorable_sql(
    model: Model, dialect: Dialect, given: str, how_to_name_it: str
) -> tuple[str, dict[str, str]]:
    """The favourable decision as 0 or 1, and the refusals of a `given` text that does not fit."""
    stated = label_index_sql(model.label, given, dialect)
    first, second = model.label.values
    unknown = f"The favourable value of {model.label.name!r} must be {first!r} or {second!r}."
    messages = {f"{given} IS NOT NULL AND {stated} IS NULL": unknown}
    if model.favorable is None:
        messages[f"{given} IS NULL"] = reasons.ask_favorable(model, how_to_name_it)
    else:
        messages[f"{stated} <> {model.favorable}"] = reasons.other_favorable(model)
    refusals = {when: dialect.text(text) for when, text in messages.items()}
    return stated if model.favorable is None else str(model.favorable), refusals


class ReasonCodes(Maker):
    def __init__(self, reading: Reading, favorable: str) -> None:
        self._reading, self._dialect, model = reading, reading.dialect, reading.model
        self._model, self._members = model, reasons.members_of(model)
        self._parts = [ScorerParts(reading, number) for number in range(len(model.scorers))]
        self.decision = Decision(reading, [part.score for part in self._parts])
        self._favorable = self.let("favorable", "INTEGER", lambda _: favorable)
        goods = (0, 1) if model.favorable is None else (model.favorable,)
        self._baselines = [reasons.baseline_of(model, good) for good in goods]
        self._shortfalls = [
            [*map(ScorerParts.points, self._parts, reasons.shortfalls_of(model, baseline))]
            for baseline in self._baselines
        ]
        self._ratios = [reasons.minor_ratios(model, baseline) for baseline in self._baselines]
        self._named = named_values(model)

        factors, ordinary = len(self._members), reasons.ordinary_factors(model)
        self._points = self._each(len(model.columns), "points", "BIGINT", self._column_points)
        totals = zip(
            self._each(factors, "total", "BIGINT", self._total), self._members, strict=True
        )
        self._totals = [total if of[1:] else self._points[of[0]] for total, of in totals]
        self._keys = self._each(factors, "key", "BIGINT", self._key)
        self._ranks = self._each(reasons.RANKS, "rank", "BIGINT", self._rank)
        self._factors = self._each(reasons.RANKS, "factor", "INTEGER", self._factor)
        self._most = self._each(ordinary, "most", "BIGINT", self._most_points)
        self._sides = self._each(ordinary, "side", "VARCHAR", self._side)
        self._directions = self._each(reasons.RANKS, "direction", "VARCHAR", self._direction)

    def _each(
        self, count: int, stem: str, sql_type: str, write: Callable[[int, Read], str]
    ) -> list[Value]:
        return [self.let(f"{stem}_{n}", sql_type, partial(write, n)) for n in range(count)]

    def ranked(self) -> list[Write]:
        """How to write each of the REASON_COLUMNS."""
        dialect, factors = self._dialect, reasons.factors_of(self._model)

        def write(part: int, rank: int, read: Read) -> str:
            if not factors:
                return "NULL"
            if part == 0:
                return dialect.pick(read(self._factors[rank]), [each.code for each in factors])
            direction = read(self._directions[rank])
            if part == 1:
                return direction
            return wording_sql(factors, read(self._factors[rank]), direction, dialect)

        return [partial(write, part, rank) for part in range(3) for rank in range(reasons.RANKS)]

    @value("BOOLEAN")
    def _declined(self, read: Read) -> str:
        return f"{read(self.decision.decision)} <> {read(self._favorable)}"

    def _if_declined(self, sql: str, read: Read) -> str:
        return f"CASE WHEN {read(self._declined)} THEN {sql} END"

    def _by_baseline(self, expressions: Sequence[str], read: Read) -> str:
        """The expression that goes with the favourable decision."""
        if len(set(expressions)) == 1:
            return expressions[0]
        return self._dialect.case(read(self._favorable), expressions)

    def _column_points(self, number: int, read: Read) -> str:
        """What the column cost a row that was declined."""
        name, decision = self._model.columns[number].name, self.decision
        by_baseline = [
            decision.by_scorer([of(name, read) for of in scorers], lambda: read(decision.scorer))
            for scorers in self._shortfalls
        ]
        return self._if_declined(self._by_baseline(by_baseline, read), read)

    def _total(self, factor: int, read: Read) -> str:
        total = add_up([read(self._points[number]) for number in self._members[factor]])
        # Some engines would clip the NULL of a row that was not declined to a number.
        return self._if_declined(self._dialect.clip(total, -MOST_POINTS, MOST_POINTS), read)

    @value("BIGINT")
    def _costliest(self, read: Read) -> str:
        return self._dialect.greatest(["1", *map(read, self._totals)])

    @value("BIGINT")
    def _turning(self, read: Read) -> str:
        return self._if_declined(turning_sql(self.decision, read(self._favorable), read), read)

    def _packed(self, points: str, factor: int) -> str:
        """A factor's points and position are packed into one key, so that no keys tie."""
        return f"{points} * {len(self._members)} + {len(self._members) - 1 - factor}"

    def _key(self, factor: int, read: Read) -> str:
        """The key is NULL unless the factor is a main reason."""
        model, lost = self._model, read(self._totals[factor])
        ratio = self._by_baseline([str(ratios[factor]) for ratios in self._ratios], read)
        branches = f"WHEN {lost} * {ratio} >= {read(self._costliest)} THEN {lost}"
        first = len(model.features)
        if bits := [1 << (n - first) for n in self._members[factor] if n >= first]:
            turning, several = read(self._turning), 1 << len(model.groups.columns)
            turned = [f"{self._dialect.remainder(turning, 2 * bit)} >= {bit}" for bit in bits]
            turned.append(f"{turning} = {several}")
            branches = f"WHEN {' OR '.join(turned)} THEN {reasons.DECISIVE} {branches}"
        return self._packed(f"CASE {branches} END", factor)

    def _rank(self, rank: int, read: Read) -> str:
        """The key at that rank, or NULL."""
        keys = list(map(read, self._keys))
        if rank:
            keys = [f"CASE WHEN {k} < {read(self._ranks[rank - 1])} THEN {k} END" for k in keys]
        return self._dialect.greatest(keys)

    def _factor(self, rank: int, read: Read) -> str:
        """The number of the factor at that rank, or NULL."""
        sql = self._unpacked(read(self._ranks[rank]))
        if not rank:
            sql = self._if_declined(f"COALESCE({sql}, {self._last_resort(read)})", read)
        return self._dialect.cast(sql, "INTEGER")

    def _unpacked(self, key: str) -> str:
        return f"{len(self._members) - 1} - {self._dialect.remainder(key, len(self._members))}"

    def _last_resort(self, read: Read) -> str:
        """With no main reason, the factor that sets the region apart, or else that helped least."""
        if defining := reasons.defining_factors(self._model):
            return self._dialect.pick(read(self.decision.region), defining)
        helped = [
            self._packed(f"CASE WHEN {lost} < 0 THEN {lost} + {reasons.DECISIVE} ELSE 0 END", n)
            for n, lost in enumerate(map(read, self._totals[: len(self._sides)]))
        ]
        return self._unpacked(self._dialect.greatest(helped))

    def _raised(self, factor: int, read: Read) -> dict[int, str]:
        """The points of each of the factor's columns, as numbers that are not negative."""
        return {n: f"{read(self._points[n])} + {reasons.DECISIVE}" for n in self._members[factor]}

    def _most_points(self, factor: int, read: Read) -> str:
        return self._dialect.greatest([*self._raised(factor, read).values()])

    def _side(self, factor: int, read: Read) -> str:
        """The direction of the value in the factor's costliest column."""

        def of_column(number: int) -> str:
            column = self._model.features[number]
            ranges = [ordinary_range(baseline, column) for baseline in self._baselines]
            low, high = (
                self._by_baseline([*map(self._dialect.beside_double, ends)], read)
                for ends in zip(*ranges, strict=True)
            )
            return direction_sql(self._reading, column, self._named[column.name], low, high, read)

        first, *others = self._members[factor]
        if not others:
            return of_column(first)
        most, raised = read(self._most[factor]), self._raised(factor, read).items()
        branches = (f"WHEN {points} = {most} THEN {of_column(n)}" for n, points in raised)
        return f"CASE {' '.join(branches)} END"

    def _direction(self, rank: int, read: Read) -> str:
        sides = list(map(read, self._sides)) or [self._dialect.cast("NULL", "VARCHAR")]
        return self._dialect.case(read(self._factors[rank]), sides)
