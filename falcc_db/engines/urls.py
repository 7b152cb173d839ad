"""A server's URL, which may hold a password that must never be shown."""

import re
from urllib.parse import unquote

_POSTGRES = re.compile(r"postgres(ql)?://")
_ANY_SERVER = re.compile(r"[\w+:]{2,}://|(.*\s)?(password|host|dbname)\s*=", re.DOTALL)


def is_postgres_url(db: str) -> bool:
    return _POSTGRES.match(db) is not None


def names_a_server(db: str) -> bool:
    """Whether the text is the address of a database server, and so is not the path of a file."""
    return _ANY_SERVER.match(db) is not None


def has_stray_at_sign(url: str) -> bool:
    """Whether an unescaped @ or / would make libpq take part of a password for a host's name."""
    user, _, rest = url.partition("://")[2].partition("@")
    return bool(rest) and ("@" in rest.partition("?")[0] or (":" in user and "/" in user))


def without_password(db: str) -> str:
    """Remove the secrets from a URL, and keep all else that leads to the database."""
    if not is_postgres_url(db):
        return db
    address, _, query = re.sub(r"^(\w+://[^:@/]*):[^@/]*@", r"\1@", db).partition("?")
    kept = [pair for pair in query.split("&") if pair and not _is_secret(pair.partition("=")[0])]
    return address + (f"?{'&'.join(kept)}" if kept else "")


def _is_secret(key: str) -> bool:
    return unquote(key).endswith(("password", "secret", "_key"))
