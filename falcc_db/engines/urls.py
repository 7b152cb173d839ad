"""What the name of a database leads to. It may hold a password or a token, which is never shown."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from falcc_db.errors import DatabaseError

_POSTGRES = re.compile(
    r"postgres(?:ql)?(?P<driver>\+\w+)?://(?P<address>(?:[^@/]*@)?[^?]*)\??(?P<query>.*)", re.DOTALL
)
_SERVER = re.compile(
    r"[\w+:]{2,}://|.*[?;&]\s*\w+=|(.*\s)?(\w*(password|token)|host|dbname)\s*=",
    re.DOTALL | re.IGNORECASE,
)
_PREFIX = re.compile(r"\s*[a-z][\w+]+:", re.IGNORECASE)
"""DuckDB hands a name such as md:loans to the extension of that prefix. C: is only a drive."""


def is_our_url(given: object) -> bool:
    return isinstance(given, str) and bool(_POSTGRES.match(given) or given.startswith("duckdb:"))


def names_a_server(name: str) -> bool:
    """Whether the text is the address of a service or holds settings, and so is no file's path."""
    return _SERVER.match(name) is not None


def located(db: str) -> Path | str:
    """Return the DuckDB file that a path or a URL names, or else the URL of a PostgreSQL server."""
    if _POSTGRES.match(db):
        return db
    if not db.startswith("duckdb:"):
        return local_file(db)
    if not db.startswith("duckdb:///") or db == "duckdb:///":
        raise DatabaseError(
            "A DuckDB URL names a file after three slashes: duckdb:///loans.duckdb."
        )
    name, _, options = db.removeprefix("duckdb:///").partition("?")
    return _file_in_url(unquote(name), options)


def located_by_sqlalchemy(url: Any) -> Path | str:
    """The same for SQLAlchemy's URL object. Its text would not do, since releases differ in it."""
    backend = url.get_backend_name()
    if backend == "duckdb":
        return _file_in_url(url.database or ":memory:", url.query)
    if backend not in ("postgres", "postgresql"):
        raise DatabaseError(
            f"falcc_db works in DuckDB and PostgreSQL, but the URL is for {backend}."
        )
    from sqlalchemy.exc import ArgumentError

    dialect = url.set(drivername="postgresql+psycopg").get_dialect()
    try:
        _, settings = dialect().create_connect_args(url)
    except ArgumentError as error:
        raise DatabaseError(f"Cannot read the URL: {error}") from None
    return f"postgresql://?{urlencode(settings, doseq=True, quote_via=quote)}"


def local_file(name: str | Path) -> Path:
    """Refuse the address of a service, which would otherwise become the name of a new file."""
    if names_a_server(str(name)) or _PREFIX.match(str(name)):
        raise DatabaseError(
            "The database must be a DuckDB file on this machine, or a URL that starts with "
            "postgresql://. MotherDuck, other services and options after a file's name are not "
            "supported. If a file's name has a colon, give its absolute path."
        )
    return Path(name)


def _file_in_url(name: str, options: object) -> Path:
    path = local_file(name)
    if name.startswith(":memory:"):
        raise DatabaseError(
            "A database in memory would vanish after the call. Give duckdb.connect() itself."
        )
    if options:
        raise DatabaseError(
            "A DuckDB URL takes no options. Leave out the ? and all after it, since a call that "
            "only reads opens the file read-only, or give a connection that has the options."
        )
    return path


def for_libpq(url: str) -> str:
    """Quote a PostgreSQL URL as strictly as libpq needs, which SQLAlchemy's users never had to."""
    ((driver, address, query),) = _POSTGRES.findall(url)
    # A plus is a space to SQLAlchemy, and itself to libpq, where it cannot separate two options.
    pairs = parse_qsl(query if driver else query.replace("+", "%2B"), True, errors="strict")
    settings = dict(pairs)
    if "options" in settings:
        settings["options"] = re.sub(r"(?<=-c)\+|\+(?=-)", " ", settings["options"])
    # SQLAlchemy lists several hosts as host=a:5432&host=b:5433, of which libpq would take the last.
    if listed := [_host_and_port(value) for key, value in pairs if key == "host"]:
        hosts, ports = zip(*listed, strict=True)
        settings["host"] = ",".join(hosts)
        if any(ports):
            settings["port"] = ",".join(ports)
    return f"postgresql://{address.replace(' ', '%20')}?{urlencode(settings, quote_via=quote)}"


def _host_and_port(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"([^:]*):(\d+)", text)
    return (found[1], found[2]) if found else (text, "")


def has_stray_at_sign(url: str) -> bool:
    """Whether an unescaped @ or / would make libpq take part of a password for a host's name."""
    user, _, rest = url.partition("://")[2].partition("@")
    return bool(rest) and ("@" in rest.partition("?")[0] or (":" in user and "/" in user))


def without_password(db: str) -> str:
    """Remove the secrets from a URL, and keep all else that leads to the database."""
    if not _POSTGRES.match(db):
        return db
    address, _, query = re.sub(r"^([\w+]+://[^:@/]*):[^@/]*@", r"\1@", db).partition("?")
    kept = [pair for pair in query.split("&") if pair and not _is_secret(pair.partition("=")[0])]
    return address + (f"?{'&'.join(kept)}" if kept else "")


def _is_secret(key: str) -> bool:
    return unquote(key).endswith(("password", "secret", "_key"))
