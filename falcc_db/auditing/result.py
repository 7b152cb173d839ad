"""The result of an audit, which can print itself and write its report."""

import os
from pathlib import Path

from falcc_db.atomic import replacing
from falcc_db.auditing.findings import findings
from falcc_db.auditing.measurements import Measurements
from falcc_db.display import printable


class Audit(Measurements):
    @property
    def findings(self) -> list[str]:
        """The verdict in sentences, starting with the most important."""
        return findings(self)

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from falcc_db.auditing.report import render  # Importing matplotlib takes a while.

        return render(self)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        page = self.html()
        with replacing(Path(path)) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def __repr__(self) -> str:
        lines = [f"{self.subject}: {self.verdict.upper()}", *(f"- {f}" for f in self.findings)]
        return "\n".join(map(printable, lines))
