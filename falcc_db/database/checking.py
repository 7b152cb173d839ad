"""Try every public form of a deployment against Python, before it serves or at any time after."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from falcc_db.compiler.outputs import FORMS, PREDICTION
from falcc_db.compiler.tables import COLUMNS, DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.engines.deployer import Deployer
from falcc_db.engines.engine import Engine
from falcc_db.engines.layout import FILLED_BY_TRAINING, Layout, layouts
from falcc_db.engines.probes import POSITION, TOO_LARGE, Call, Probe, probe_rows
from falcc_db.engines.release import Release
from falcc_db.errors import DatabaseError
from falcc_db.model.model import Model
from falcc_db.model.reasons import explain

TIMED_COPIES = 64


class DifferenceError(DatabaseError):
    """A form gave an answer that Python does not give. The message names the form and column."""


def check(conn: Any, *, name: str = DEFAULT_NAME, schema: str | None = None) -> None:
    """Raise an error unless every deployed function answers as the serving version does."""
    with registry_of(conn, "read", name, schema) as registry:
        deployer, release, names = registry.deployer, registry.release(), registry.names
        found = {part for part, ours in deployer.found().items() if ours} - {*FILLED_BY_TRAINING}
        # A model that an earlier release deployed is held only to what that release installed.
        layout = next(each for each in layouts(deployer.public_functions) if found <= set(each))
        try:
            if missing := [names.of(part) for part in layout if part not in found]:
                raise DatabaseError(f"{', '.join(missing)} is missing")
            try_forms(deployer, release, layout, staged=False)
        except DatabaseError as error:
            raise DatabaseError(
                f"Version {release.version} of {names.model!r} is damaged "
                f"({str(error).rstrip('.')}). Deploy again to repair it."
            ) from error


def try_forms(
    deployer: Deployer[Engine], release: Release, layout: Layout, *, staged: bool
) -> float | None:
    """Raise a DifferenceError if a form does not answer as Python does on made-up rows.

    For a staged version, return the rows that it scores in a second, if the engine can be timed.
    """
    engine, model, version = deployer.engine, release.model, release.version
    rows, good = probe_rows(model), model.counted
    favorable = model.label.values[good]
    answers = model.decide(rows).assign(falcc_version=version)
    if model.baseline is not None:
        answers = answers.assign(**explain(model, rows, favorable))
    expected = answers.astype(object).where(answers.notna(), None).to_dict("list")
    decisions = expected[PREDICTION] = _as_indices(model, expected[PREDICTION])
    outputs = {name: form.outputs[: layout.get(name)] for name, form in FORMS.items()}
    # A model that was not made by training has no reasons to give.
    functions = [
        part
        for part in layout
        if part not in COLUMNS and set(outputs.get(part, ())) <= set(expected)
    ]
    counts = len(decisions) - decisions.count(None), decisions.count(good)
    with deployer.probing(Probe(release, rows, functions, favorable, *counts, staged)) as trial:
        for call in trial.calls:
            _compare(engine, model, call, {name: expected[name] for name in outputs[call.form]})
        for title, claim in trial.claims.items():
            if engine.rows(claim) != [(True,)]:
                raise DifferenceError(f"{title} does not count as Python does")
        if not (staged and trial.timed):
            return None
        ordinary = answers.index[answers.falcc_status == "ok"].tolist() or [0]
        seconds, chosen = [], engine.dialect.among(POSITION, ordinary)
        for copies in (1, TIMED_COPIES):
            start = time.perf_counter()
            copied = f"{trial.timed}, generate_series(1, {copies}) WHERE {chosen}"
            engine.rows(f"SELECT count({PREDICTION}) FROM ({copied}) AS called")
            seconds.append(time.perf_counter() - start)
        # The first run is nearly all planning, which is taken off the second.
        return len(ordinary) * TIMED_COPIES / max(seconds[1] - seconds[0], seconds[1] / 4)


def _compare(engine: Engine, model: Model, call: Call, expected: dict[str, list[Any]]) -> None:
    # As text, a decision of any type comes through any driver unchanged.
    columns = [engine.dialect.as_text(c) if c == PREDICTION else c for c in expected]
    try:
        rows = engine.rows(f"SELECT {POSITION}, {', '.join(columns)} FROM ({call.sql}) AS called")
    except DatabaseError as error:
        if TOO_LARGE in str(error):
            return
        raise DatabaseError(f"{call.title} fails: {error}") from error
    rows.sort(key=lambda row: row[0])
    for number, (column, wanted) in enumerate(expected.items(), start=1):
        found = [row[number] for row in rows]
        if (_as_indices(model, found) if column == PREDICTION else found) != wanted:
            raise DifferenceError(f"{call.title} does not compute {column} as Python does")


def _as_indices(model: Model, decisions: Sequence[object]) -> list[int | None]:
    """Give each decision's position among the label's values, or -1 if it is neither of them."""
    indices: dict[object, int | None] = {None: None}
    for value in set(decisions) - {None}:
        with suppress(ValueError):
            indices[value] = model.label.index_of(value)
    return [indices.get(value, -1) for value in decisions]
