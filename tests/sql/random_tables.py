"""Seeded tables with awkward names, types and values, made in DuckDB and read back for Python."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd

NAMES = ["order", "default payment", 'a"b', "Größe", "x.y", "${x}", "o'k", "a\\b", "r", "u", "v",
         "--", "$score", "%s", "?", "region", "model", "version", "1", "a`b"]  # fmt: skip
TEXTS = ["a:b", "a.b", "O'Neil", "Ärztin", "${x}", "a\\b", "İZMİR", "ΟΔΟΣ", "", "NULL", "(other)",
         "a|b", "x'); DROP TABLE t; --", "line\nbreak", "01234", "😀", "Straße",
         "[1, 2]"]  # fmt: skip
ENUM = "ENUM('low', 'it''s mid', 'high')"
DAY = datetime.datetime(2020, 1, 1)
MAKERS = {
    "TINYINT": lambda r, n: r.integers(-128, 128, n).tolist(),
    "INTEGER": lambda r, n: r.integers(2**31 - 50, 2**31, n).tolist(),
    "BIGINT": lambda r, n: (r.integers(-8, 8, n) * 2**59 + r.integers(0, 9, n)).tolist(),
    "FLOAT": lambda r, n: r.normal(size=n).round(1).astype(np.float32).tolist(),
    "DOUBLE": lambda r, n: (r.normal(size=n) * 10.0 ** r.integers(-9, 9)).tolist(),
    "DECIMAL(9,2)": lambda r, n: [Decimal(int(v)) / 100 for v in r.integers(-999, 999, n)],
    "DECIMAL(18,17)": lambda r, n: [Decimal(int(v)) / 10**17 for v in r.integers(0, 10**17, n)],
    "BOOLEAN": lambda r, n: (r.random(n) < 0.4).tolist(),
    "DATE": lambda r, n: [
        DAY.date() + datetime.timedelta(int(d)) for d in r.integers(-9e3, 9e3, n)
    ],
    "TIMESTAMP": lambda r, n: [DAY + datetime.timedelta(days) for days in r.normal(0, 30, n)],
    "VARCHAR": lambda r, n: [TEXTS[i] for i in (r.random(n) ** 2 * len(TEXTS)).astype(int)],
    "VARCHAR COLLATE NOCASE": lambda r, n: r.choice(["Ärztin", "clerk", "Cook"], n).tolist(),
    ENUM: lambda r, n: r.choice(["low", "it's mid", "high"], n).tolist(),
}
SENSITIVE_TYPES = ["VARCHAR", "BOOLEAN", "TINYINT", "DOUBLE", ENUM, "DATE"]
LABELS = {
    "BOOLEAN": [False, True],
    "INTEGER": [0, 1],
    "SMALLINT": [10, -2],
    "DOUBLE": [0.1, 1e20],
    "DECIMAL(4,1)": [Decimal("1.5"), Decimal("0.0")],
    "VARCHAR": ["no'", "${yes}"],
    ENUM: ["low", "it's mid"],
    "DATE": [datetime.date(2020, 1, 1), datetime.date(1999, 1, 1)],
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class RandomTable:
    def __init__(self, seed, rows=400):
        random = self.random = np.random.default_rng(seed)
        self.sensitive = random.choice(NAMES, random.integers(1, 3), replace=False).tolist()
        others = [name for name in NAMES if name not in self.sensitive]
        self.types, self.columns = {}, {}
        for name in [*self.sensitive, *random.choice(others, 6, replace=False).tolist()]:
            is_sensitive = name in self.sensitive
            kind = self.types[name] = str(
                random.choice(SENSITIVE_TYPES if is_sensitive else [*MAKERS])
            )
            values = MAKERS[kind](random, rows)
            if is_sensitive:
                few = list(dict.fromkeys(values))[:3]
                values = [few[n % len(few)] for n in random.choice(3, rows, p=[0.6, 0.37, 0.03])]
            if random.random() < 0.35:
                values = [None if random.random() < 0.1 else value for value in values]
            self.columns[name] = values
        ranks = pd.DataFrame(self.columns).map(repr).rank(pct=True).to_numpy()
        merit = ranks @ random.normal(size=ranks.shape[1]) + ranks[:, -1] * ranks[:, -2] * 3
        self.label_type = [*LABELS][seed % len(LABELS)]
        is_high = merit + random.normal(0, 0.2, rows) > np.median(merit)
        self.labels = [LABELS[self.label_type][int(high)] for high in is_high]

    @property
    def roles(self):
        """Every column is learned from, dates and numbers that look like identifiers too."""
        ordinary = [name for name in self.types if name not in self.sensitive]
        return {"sensitive": self.sensitive, "include": ordinary}

    def create_history(self, conn):
        types = self.types | {"label": self.label_type}
        create(conn, "history", types, self.columns | {"label": self.labels})

    def applicants(self, rows=300):
        """New rows, of which some have a missing value, another spelling or a value never seen."""
        random, columns = self.random, {}
        for name, kind in self.types.items():
            values = [self.columns[name][n] for n in random.integers(0, len(self.labels), rows)]
            for row in np.flatnonzero(random.random(rows) < 0.1):
                odd = [None, MAKERS[kind](random, 1)[0]]
                if kind in ("FLOAT", "DOUBLE"):
                    odd += [np.nan, np.inf, -np.inf, -0.0, 2.0**127]
                if kind == "DOUBLE":
                    odd += [1e308, 5e-324]
                if kind.startswith("VARCHAR") and (text := values[row]) is not None:
                    odd += [text.upper(), text.lower(), f"\u00a0{text} \t", text.swapcase(), "new"]
                values[row] = odd[random.integers(len(odd))]
            columns[name] = values
        return dict(reversed(columns.items()))


class UntidyTable(RandomTable):
    """It also has a sensitive number in bands, an amount, and a text that three people lack."""

    def __init__(self, seed):
        super().__init__(seed)
        random, rows = self.random, len(self.labels)
        is_first = np.array(self.labels) == self.labels[0]
        trades = np.where(is_first ^ (random.random(rows) < 0.3), "smith", "baker").tolist()
        self.sensitive = [self.sensitive[0], "age"]
        self.types |= {"age": "DOUBLE", "pay": "DOUBLE", "trade": "VARCHAR"}
        self.columns |= {
            "age": random.integers(18, 90, rows).astype(float).tolist(),
            "pay": random.normal(5000 + 800 * is_first, 700).round().tolist(),
            "trade": [None] * 3 + trades[3:],
        }

    @property
    def roles(self):
        return super().roles | {"bands": {"age": [40, 60]}}

    def applicants(self, rows=300):
        columns = super().applicants(rows)
        columns["age"][:5] = [40.0, np.nextafter(40, 0), 60.0, -5000.0, 5000.0]
        columns["pay"][5:7] = [5.0, 999_999_999.0]
        columns["trade"][7] = None
        return columns


def create(conn, table, types, columns):
    """The rows as a table, and as the data frame that a Python user would hold."""
    conn.execute(f"CREATE TABLE {table} ({', '.join(f'{quoted(n)} {types[n]}' for n in columns)})")
    texts = [[None if v is None else str(v) for v in values] for values in columns.values()]
    conn.execute(f"INSERT INTO {table} SELECT {', '.join(['unnest(?)'] * len(texts))}", texts)
    return pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in columns.items()})
