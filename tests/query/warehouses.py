"""The engines that score only through the plain query, as their users meet them."""

import datetime
import sqlite3
from decimal import Decimal

from tests.engines.databases import Database
from tests.sql.random_tables import quoted


class SQLite(Database):
    dialect = "sqlite"

    def __init__(self, conn: sqlite3.Connection):
        self.conn = conn

    @staticmethod
    def stored(value):
        """SQLite has no decimals, and keeps dates as text."""
        if isinstance(value, datetime.date):
            return str(value)
        return float(value) if isinstance(value, Decimal) else value

    def create(self, table, types, columns):
        typed = (
            quoted(name) + " TEXT COLLATE NOCASE" * ("NOCASE" in types[name]) for name in columns
        )
        self.conn.execute(f"CREATE TABLE {table} ({', '.join(typed)})")
        rows = zip(*([self.stored(v) for v in values] for values in columns.values()), strict=True)
        self.conn.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
