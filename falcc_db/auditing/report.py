"""An audit as one HTML page, which holds counts and rates but nobody's row."""

import datetime
import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from falcc_db.auditing import charts, text_tables
from falcc_db.auditing.findings import findings
from falcc_db.auditing.measurements import Measurements
from falcc_db.display import printable
from falcc_db.engines.duckdb.drift import MOVED, MOVED_FAR
from falcc_db.limits import MIN_PEOPLE

_TEMPLATES = Environment(
    loader=PackageLoader("falcc_db.auditing"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    # Markup is a kind of str, and must stay as it is.
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def render(audit: Measurements) -> str:
    record, overall, regions = audit.record, audit.overall, audit.regions
    measured = overall[overall.verdict.notna() & overall.rate.notna()]
    drifted = audit.drift.dropna(subset="stability_index")
    has_map = regions.impact_ratio.notna().any()
    return _TEMPLATES.get_template("report.html").render(
        audit=audit,
        findings=findings(audit),
        made=datetime.datetime.now(datetime.UTC),
        label=record.model.label.name,
        rate_of=overall.rate_of.iloc[0],
        fewest=MIN_PEOPLE,
        marks=(MOVED, MOVED_FAR),
        rates_chart=charts.rates_chart(measured, audit.threshold) if len(measured) else None,
        region_map=charts.region_map(overall, regions) if has_map else None,
        tradeoff_chart=charts.tradeoff_chart(record.summary),
        drift_chart=charts.drift_chart(drifted) if len(drifted) else None,
        rates=text_tables.rates_table(overall),
        regions=text_tables.regions_table(regions),
        errors=text_tables.errors_table(overall) if audit.outcome else None,
        bias=text_tables.bias_table(audit.bias),
        alternatives=text_tables.alternatives_table(record.summary),
        drift=text_tables.drift_table(audit.drift),
        columns=[column.name for column in record.model.columns],
        options={name: json.dumps(v, ensure_ascii=False) for name, v in record.options.items()},
    )
