"""The model as plain tables, and the names of everything that a deployment makes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from falcc_db.compiler.dialect import Constant, Dialect
from falcc_db.compiler.scorecard import Cell, axis_rows, input_rows, scorecard_rows
from falcc_db.errors import OptionError
from falcc_db.model.model import Model
from falcc_db.schema.columns import ascii_lower

DEFAULT_NAME = "falcc"
MAX_NAME_BYTES = 40

COLUMNS: dict[str, dict[str, str]] = {
    "centroids": {
        "version": "INTEGER",
        "region": "INTEGER",
        "people": "BIGINT",
        "axes": "VARCHAR[]",
        "centroid": "INTEGER[]",
    },
    "model_map": {
        "version": "INTEGER",
        "region": "INTEGER",
        "group_number": "INTEGER",
        "group_name": "VARCHAR",
        "model": "INTEGER",
    },
    "pool": {
        "version": "INTEGER",
        "model": "INTEGER",
        "scorer": "INTEGER",
        "cutoff": "DOUBLE",
        "description": "VARCHAR",
        "knots": "DOUBLE[]",
        "levels": "DOUBLE[]",
    },
    "scorecard": {
        **dict.fromkeys(["version", "line", "part", "scorer"], "INTEGER"),
        "rule": "VARCHAR",
        **dict.fromkeys(["points", "points_per_unit", "origin"], "DOUBLE"),
        "region": "INTEGER",
        "group_name": "VARCHAR",
        "cutoff": "DOUBLE",
        "column_name": "VARCHAR",
        **dict.fromkeys(["if_missing", "if_known"], "BOOLEAN"),
        **dict.fromkeys(["above", "at_most", "equals"], "DOUBLE"),
        "categories": "VARCHAR[]",
    },
    "axes": {
        **dict.fromkeys(["version", "axis"], "INTEGER"),
        **dict.fromkeys(["column_name", "category"], "VARCHAR"),
        **dict.fromkeys(["origin", "scale"], "DOUBLE"),
        "reach": "INTEGER",
    },
    "inputs": {
        **dict.fromkeys(["version", "input"], "INTEGER"),
        **dict.fromkeys(["column_name", "kind"], "VARCHAR"),
        "sensitive": "BOOLEAN",
        **dict.fromkeys(["lowest", "highest"], "DOUBLE"),
        "categories": "VARCHAR[]",
        "edges": "DOUBLE[]",
        "missing": "VARCHAR",
        "abstains": "BOOLEAN",
        "stand_in": "VARCHAR",
        **dict.fromkeys(["missing_marks", "aliases", "alias_of"], "VARCHAR[]"),
    },
    "versions": {
        "version": "INTEGER",
        "serving": "BOOLEAN",
        "stored_at": "TIMESTAMP",
        "accuracy": "DOUBLE",
        "global_bias": "DOUBLE",
        "local_bias": "DOUBLE",
        "served_after": "INTEGER",
        "rolled_back": "BOOLEAN",
        "options": "VARCHAR",
        "summary": "VARCHAR",
        "libraries": "VARCHAR",
        "checksum": "VARCHAR",
        "model": "VARCHAR",
        "trained_in_format": "INTEGER",
    },
    "alternatives": {
        "version": "INTEGER",
        "alternative": "VARCHAR",
        "chosen": "BOOLEAN",
        "accuracy": "DOUBLE",
        "recall": "DOUBLE",
        "global_bias": "DOUBLE",
        "local_bias": "DOUBLE",
        "impact_ratio": "DOUBLE",
        **dict.fromkeys(["approval_rate", "cost"], "DOUBLE"),
        "search": "INTEGER",
        "searched_at": "TIMESTAMP",
        **dict.fromkeys(["position", "held_out"], "INTEGER"),
        "verdict": "VARCHAR",
        **dict.fromkeys(["ratio_gain", "ratio_gain_low", "ratio_gain_high"], "DOUBLE"),
        **dict.fromkeys(["extra_cost", "extra_cost_low", "extra_cost_high"], "DOUBLE"),
        "blind": "BOOLEAN",
        "options": "VARCHAR",
    },
    "version_notes": {
        **dict.fromkeys(["note", "version"], "INTEGER"),
        "noted_at": "TIMESTAMP",
        **dict.fromkeys(["purpose", "owner", "data"], "VARCHAR"),
    },
    "deployments": {
        "deployment": "INTEGER",
        "action": "VARCHAR",
        "version": "INTEGER",
        "deployed_at": "TIMESTAMP",
        "deployed_by": "VARCHAR",
    },
}
"""Each table's columns, by the part of its name that follows the model's name.

A new column goes last, so that the next deploy can add it to the tables that exist.
"""
MODEL_TABLES = ("centroids", "model_map", "pool", "scorecard", "axes", "inputs")


@dataclass(frozen=True)
class Names:
    model: str = DEFAULT_NAME

    def __post_init__(self) -> None:
        if not (self.model.isprintable() and 0 < len(self.model.encode()) <= MAX_NAME_BYTES):
            raise OptionError(
                f"{self.model!r} cannot name a model. Give 1 to {MAX_NAME_BYTES} bytes of text."
            )

    def of(self, part: str) -> str:
        """In lower case, which is how every engine reads a name without quotes."""
        return f"{ascii_lower(self.model)}_{part}"


def model_rows(model: Model, version: int) -> dict[str, list[tuple[Cell, ...]]]:
    regions, group_names = model.regions, model.scoring_groups.names
    axes = [a.column if a.category is None else f"{a.column}={a.category}" for a in regions.axes]
    readable = {"scorecard": scorecard_rows, "axes": axis_rows, "inputs": input_rows}
    levels = model.levels or None
    return {
        "centroids": [
            (version, region, regions.people[region], axes, centroid)
            for region, centroid in enumerate(regions.centroids)
        ],
        "model_map": [
            (version, region, group, group_names[group], member)
            for region, members in enumerate(model.model_map)
            for group, member in enumerate(members)
        ],
        "pool": [
            (version, number, m.scorer, m.cutoff, m.description, m.knots or None, levels)
            for number, m in enumerate(model.pool)
        ],
        **{
            part: [(version, *map(row.get, [*COLUMNS[part]][1:])) for row in rows_of(model)]
            for part, rows_of in readable.items()
        },
    }


def filling(table: str, part: str, rows: Sequence[Sequence[Cell]], dialect: Dialect) -> list[str]:
    """The statement that adds the rows of `model_rows` to a table, or none if there are no rows."""

    def written(cell: Cell) -> str:
        return dialect.literal(cell) if isinstance(cell, Constant) else dialect.array(cell)

    header = ", ".join(map(dialect.identifier, COLUMNS[part]))
    values = ",\n".join(f"    ({', '.join(map(written, row))})" for row in rows)
    return [f"INSERT INTO {table} ({header}) VALUES\n{values}"] if rows else []


def tables_checksum(model: Model) -> str:
    """Of all that scoring reads from the tables. `falcc_score` computes the same in SQL."""
    names = model.scoring_groups.names
    lines = [f"{n} {[*centroid]}" for n, centroid in enumerate(model.regions.centroids)]
    lines += [
        f"{region} {group} {names[group]} {member} {model.pool[member].scorer} "
        f"{model.pool[member].cutoff:.16e}"
        for region, members in enumerate(model.model_map)
        for group, member in enumerate(members)
    ]
    return hashlib.sha256("|".join(lines).encode()).hexdigest()
