"""One page that says what a version is, what it learned from and how it was tested."""

import logging
import os
from typing import Any

from falcc_db.atomic import write_text
from falcc_db.auditing.reporting.page import render
from falcc_db.compiler.tables import DEFAULT_NAME
from falcc_db.database.registry import registry_of
from falcc_db.errors import DatabaseError, OptionError

TITLES = {"purpose": "Purpose", "owner": "Owner", "data": "Source of the data"}


def document(
    conn: Any,
    html: str | os.PathLike[str] | None = None,
    *,
    purpose: str | None = None,
    owner: str | None = None,
    data: str | None = None,
    version: int | None = None,
    name: str = DEFAULT_NAME,
    schema: str | None = None,
) -> str:
    """Return a version's document as HTML, and write it to the file `html` if one is named.

    By default it describes the serving version, or before any deploy the newest. `purpose`, `owner`
    and `data` are your own words on what the model is for, who answers for it, and where its
    training rows came from. They are stored with the version, and later pages repeat them. The page
    needs no other file, and holds nobody's row.
    """
    stated = {"purpose": purpose, "owner": owner, "data": data}
    given = {key: text for key, text in stated.items() if text is not None}
    for key, text in given.items():
        if not isinstance(text, str):
            raise OptionError(f"{key}={text!r} is not valid. Give a text.")
    with registry_of(conn, "read", name, schema) as registry:
        name, version, record = registry.stored(version)
        stored = registry.read("versions", ["version", "serving", "stored_at", "checksum"])
        notes = registry.notes(version)
        page = render(
            "document.html",
            record=record,
            name=name,
            names=registry.names,
            stored=next(row for row in stored.itertuples() if row.version == version),
            statements={TITLES[key]: text for key, text in (notes | given).items()},
            deployments=registry.read("deployments"),
            searched=registry.searches(version),
        )
    if html is not None:
        write_text(html, page)
    if notes | given != notes:
        try:
            with registry_of(conn, "write", name, schema) as registry:
                registry.note(version, given)
        except DatabaseError as error:
            # A validator may be allowed only to read, and still needs the page.
            logging.getLogger("falcc_db").warning(
                f"The page has your {', '.join(given)}, but the version could not store it. {error}"
            )
    return page
