"""The result of an audit, which can print itself and write its report."""

import datetime
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from falcc_db.atomic import write_text
from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting.contents import tables
from falcc_db.auditing.reporting.findings import answers
from falcc_db.auditing.reporting.hiring import hiring_figures
from falcc_db.auditing.reporting.impact_findings import why_unchecked
from falcc_db.auditing.reporting.spreadsheets import write_rows, write_workbook
from falcc_db.display import in_notebook, printable
from falcc_db.errors import OptionError
from falcc_db.files.writing import require_writable


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Measurements):
    """What `audit` found: its verdicts, and its figures as data frames. It prints as sentences."""

    public: Mapping[str, pd.DataFrame]
    """The frames that stand in for the exact ones wherever the audit is printed."""
    cells: pd.DataFrame
    """The `people` with each `value_N` of the attributes, by whether they have the favourable
    decision, in `selection`, and a score above the median, in `scoring`."""
    row_notes: tuple[str, ...]
    """Those of the notes that say which rows were counted."""

    @property
    def shown(self) -> Measurements:
        """The same audit, without the figures that would tell on fewer than ten people."""
        return replace(self, **self.public)

    @property
    def findings(self) -> list[str]:
        """The verdict in sentences, starting with the most important."""
        return [each for answer in answers(self.shown) for each in answer.sentences]

    @property
    def is_checked(self) -> bool:
        """Whether the absence of a failure says anything, as a scheduled check needs to know.

        It does not if some attribute has no comparison, if the people of unknown group fare far
        worse than the others, if a group would fail once its rows with no decision counted as
        declined, or if a control may hide all bias.
        """
        return not why_unchecked(self)

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        shown = self.shown
        return self._page("report.html", audit=shown, answers=answers(shown), tables=tables(shown))

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report to a file."""
        write_text(path, self.html())

    def save_xlsx(self, path: str | os.PathLike[str]) -> None:
        """Write the report's sentences and tables as a workbook, with one table to a sheet."""
        said = [("Verdict", f"{self.subject}: {self.headline}")]
        said += [
            (answer.title, each) for answer in answers(self.shown) for each in answer.sentences
        ]
        write_workbook(Path(path), said, tables(self.shown))

    def save_review(self, path: str | os.PathLike[str]) -> None:
        """Write `review` as CSV, TSV, Parquet or xlsx. Unlike the report, it holds rows."""
        if self.key is None:
            raise OptionError("To get files to review, audit with key, the column that names them.")
        require_writable(Path(path), ())
        write_rows(Path(path), self.review)

    @property
    def ll144(self) -> pd.DataFrame:
        """The exact figures of New York City's Local Law 144, for an independent auditor."""
        return hiring_figures(self, self.cells)

    def save_ll144(
        self, path: str | os.PathLike[str], in_use_since: datetime.date | str | None = None
    ) -> None:
        """Write the law's tables as one HTML page. They are exact, even for the smallest group.

        `in_use_since` is the date from which the tool is used, which the law wants stated.
        """
        page = self._page("ll144.html", audit=self, figures=self.ll144, in_use_since=in_use_since)
        write_text(path, page)

    def _page(self, template: str, **given: object) -> str:
        from falcc_db.auditing.reporting.page import render  # Importing matplotlib takes a while.

        return render(template, **given)

    def _repr_html_(self) -> str:
        return in_notebook(self.html())

    def __repr__(self) -> str:
        lines = [f"{self.subject}: {self.headline.upper()}"]
        for answer in filter(lambda answer: answer.sentences, answers(self.shown)):
            lines += ["", answer.title, *(f"- {each}" for each in answer.sentences)]
        return "\n".join(map(printable, lines))
