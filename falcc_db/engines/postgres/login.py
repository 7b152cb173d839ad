"""Connecting to PostgreSQL from a URL."""

from typing import Any

import psycopg

from falcc_db.engines.urls import for_libpq, has_stray_at_sign, without_password
from falcc_db.errors import DatabaseError


def open_url(url: str, *, read_only: bool) -> psycopg.Connection[Any]:
    """Connect to the URL. The driver's own error is not passed on, since it may show a password."""
    try:
        if has_stray_at_sign(url):
            raise psycopg.ProgrammingError
        conn = psycopg.connect(for_libpq(url), autocommit=True, client_encoding="UTF8")
    except (psycopg.ProgrammingError, UnicodeError):
        raise DatabaseError(
            "Cannot read the URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and "
            "percent-encode the password, or put it in PGPASSWORD or ~/.pgpass."
        ) from None
    except psycopg.Error as error:
        raise DatabaseError(f"Cannot connect to {without_password(url)}: {error}") from None
    conn.read_only = read_only or None
    return conn
