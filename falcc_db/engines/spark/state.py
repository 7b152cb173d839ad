"""The views that say what serves in Spark, which has no transactions.

The view `falcc__serving` names the serving release, and everything else follows it. So one ALTER
VIEW switches the functions, the model's tables and the history together.

All but the functions is one JSON text, which the view `falcc__held` gives. The public views read
their columns from it by name, so a text from before a column was added gives NULL for that column.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from falcc_db.compiler.tables import COLUMNS, MODEL_TABLES, Names
from falcc_db.engines.spark.dialect import DIALECT
from falcc_sql import fill

SERVING, HELD, STORED = "_serving", "_held", "_stored"
NO_RELEASE = "uninstalled"
"""This tag serves after an uninstall, and holds only the history."""
NOTHING_HELD = "SELECT CAST(NULL AS STRING) AS held"
_FROM_STANDING = {
    "serving": "standing[1] <=> 1",
    "served_after": "standing[2]",
    "rolled_back": "standing[3] <=> 1",
}


def stored_columns() -> dict[str, str]:
    """The columns of `falcc_versions` that never change, and so can be kept in a table."""
    return {name: t for name, t in COLUMNS["versions"].items() if name not in _FROM_STANDING}


def struct_type(types: Mapping[str, str]) -> str:
    return f"STRUCT<{', '.join(f'{name}: {DIALECT.type(t)}' for name, t in types.items())}>"


def serving_query(tag: str | None, prediction_type: str | None) -> str:
    """This calls no function: Spark 4.1 cannot, in a view that another function reads."""
    tag, prediction_type = map(DIALECT.as_text, map(DIALECT.literal, (tag, prediction_type)))
    return f"SELECT {tag} AS tag, {prediction_type} AS prediction_type"


@dataclass(frozen=True)
class Views:
    schema: str
    """SQL that names the schema."""
    names: Names

    def own(self, part: str) -> str:
        return f"{self.schema}.{DIALECT.identifier(self.names.of(part))}"

    def groundwork(self, held: str = NOTHING_HELD) -> list[str]:
        """Create the two views that the others read, unless they exist."""
        queries = {SERVING: serving_query(None, None), HELD: held}
        return [self._defining(part, query)[0] for part, query in queries.items()]

    def holding(self, texts: Mapping[str, str]) -> list[str]:
        """Make `falcc__held` give the text for whichever of these releases' tags is serving."""
        # A metastore may limit a view's text to 32,700 characters, but not a function's.
        holders = {
            tag: self.own(f"{HELD}_{hashlib.sha256(text.encode()).hexdigest()[:12]}")
            for tag, text in texts.items()
        }
        branches = " ".join(f"WHEN {DIALECT.text(tag)} THEN {holders[tag]}()" for tag in texts)
        return [
            *(
                f"CREATE FUNCTION IF NOT EXISTS {holders[tag]}() RETURNS STRING\n"
                f"RETURN {DIALECT.text(text)}"
                for tag, text in texts.items()
            ),
            f"ALTER VIEW {self.own(HELD)} AS\n"
            f"SELECT CASE tag {branches} END AS held FROM {self.own(SERVING)}",
        ]

    def tables(self) -> list[str]:
        """Define the public views of the model, of its query and of the deployments."""
        selected = {
            part: f"inline({_held(part, f'ARRAY<{struct_type(COLUMNS[part])}>')})"
            for part in (*MODEL_TABLES, "deployments")
        } | {"query": f"{_held('query', 'STRING')} AS query"}
        return [
            statement
            for part, columns in selected.items()
            for statement in self._defining(part, f"SELECT {columns} FROM {self.own(HELD)}")
        ]

    def versions(self) -> list[str]:
        columns = (f"{_FROM_STANDING.get(name, name)} AS {name}" for name in COLUMNS["versions"])
        query = fill(
            "spark/versions.sql",
            columns=", ".join(columns),
            stored=self.own(STORED),
            standings=_held("standings", "ARRAY<ARRAY<INTEGER>>"),
            held=self.own(HELD),
        )
        return self._defining("versions", query)

    def _defining(self, part: str, query: str) -> list[str]:
        """CREATE OR REPLACE would drop the view for a moment, and its grants for good."""
        view = self.own(part)
        return [f"CREATE VIEW IF NOT EXISTS {view} AS\n{query}", f"ALTER VIEW {view} AS\n{query}"]


def _held(key: str, sql_type: str) -> str:
    return f"from_json(held, {DIALECT.text(struct_type({key: sql_type}))}).{key}"
