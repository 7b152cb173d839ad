"""An audit or a model as one HTML page, which holds counts and rates but nobody's row."""

import datetime
import json
from collections.abc import Mapping, Sequence

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from falcc_db.auditing.measurements import Measurements
from falcc_db.auditing.reporting import charts, model_tables, text_tables
from falcc_db.auditing.reporting.findings import findings
from falcc_db.auditing.reporting.hiring import NOTICE, hiring_figures
from falcc_db.auditing.reporting.points import card_of
from falcc_db.auditing.reporting.searches import search_findings, search_table
from falcc_db.auditing.reporting.trends import trend_charts
from falcc_db.compiler.tables import Names
from falcc_db.display import printable
from falcc_db.engines.duckdb.drift import MOVED, MOVED_FAR
from falcc_db.limits import MIN_PEOPLE
from falcc_db.model.record import Record
from falcc_db.training.operating_point import MIN_ROWS_FOR_RATIO

_TEMPLATES = Environment(
    loader=PackageLoader("falcc_db.auditing.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    # Markup is a kind of str, and must stay as it is.
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def render(audit: Measurements) -> str:
    overall, regions = audit.overall, audit.regions
    measured = overall[overall.verdict.notna() & overall.rate.notna()]
    drifted = audit.drift[audit.drift.segment.isna()].dropna(subset="stability_index")
    has_map = regions.impact_ratio.notna().any()
    return _TEMPLATES.get_template("report.html").render(
        audit=audit,
        findings=findings(audit),
        made=datetime.datetime.now(datetime.UTC),
        rate_of=overall.rate_of.iloc[0],
        fewest=MIN_PEOPLE,
        marks=(MOVED, MOVED_FAR),
        rates_chart=charts.rates_chart(measured, audit.threshold) if len(measured) else None,
        region_map=charts.region_map(overall, regions) if has_map else None,
        drift_chart=charts.drift_chart(drifted) if len(drifted) else None,
        trends=trend_charts(audit) if audit.by else {},
        rates=text_tables.rates_table(overall),
        decisions=text_tables.decisions_table(audit.decisions),
        scores=text_tables.scores_table(audit.scores) if audit.score else None,
        regions=text_tables.regions_table(regions),
        segments=text_tables.segments_table(audit),
        errors=text_tables.errors_table(overall) if audit.outcome else None,
        bias=text_tables.bias_table(audit.bias),
        drift=text_tables.drift_table(audit.drift),
        **(_about_model(audit.record) if audit.record else {}),
    )


def render_hiring(audit: Measurements) -> str:
    return _TEMPLATES.get_template("ll144.html").render(
        audit=audit,
        notice=NOTICE,
        made=datetime.datetime.now(datetime.UTC),
        fewest=MIN_PEOPLE,
        tables=text_tables.hiring_tables(hiring_figures(audit)),
    )


def render_document(
    record: Record,
    *,
    name: str,
    stored: object,
    checksum: str,
    statements: Mapping[str, str | None],
    deployments: pd.DataFrame,
    searches: Sequence[pd.DataFrame],
) -> str:
    """`stored` is the version's row in the list of versions."""
    model, summary = record.model, record.summary
    given = 1 if model.favorable is None else model.favorable
    return _TEMPLATES.get_template("document.html").render(
        record=record,
        name=name,
        names=Names(name),
        stored=stored,
        checksum=checksum,
        statements=statements,
        made=datetime.datetime.now(datetime.UTC),
        fewest=MIN_PEOPLE,
        fewest_compared=MIN_ROWS_FOR_RATIO,
        given=given,
        inputs=model_tables.columns_table(model),
        cards=[card_of(model, scorer) for scorer in model.scorers],
        reasons=model_tables.reasons_table(model),
        cutoffs=model_tables.cutoff_tables(model),
        figures=[pd.DataFrame(rows, columns=header) for header, rows in summary.figure_tables()],
        groups=model_tables.groups_table(summary, given),
        regions=model_tables.region_tables(model, summary.blocks, given),
        searches=searches,
        search_findings=search_findings,
        search_table=search_table,
        history=model_tables.history_table(deployments),
        **_about_model(record),
    )


def _about_model(record: Record) -> dict[str, object]:
    return {
        "tradeoff_chart": charts.tradeoff_chart(record.summary),
        "alternatives": text_tables.alternatives_table(record.summary),
        "columns": [column.name for column in record.model.columns],
        "options": {name: json.dumps(v, ensure_ascii=False) for name, v in record.options.items()},
    }
