"""An audit or a model as one HTML page, which holds counts and rates but nobody's row."""

import datetime
import json
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from falcc_db.auditing.reporting import charts, hiring, model_tables, points, searches, text_tables
from falcc_db.auditing.reporting.cause_findings import leading_gap
from falcc_db.auditing.reporting.trends import performance_charts, segment_charts
from falcc_db.display import printable
from falcc_db.limits import MIN_PEOPLE

_TEMPLATES = Environment(
    loader=PackageLoader("falcc_db.auditing.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    # Markup is a kind of str, and must stay as it is.
    finalize=lambda value: printable(value) if type(value) is str else value,
)
# Each section of a page asks these modules for its own tables and charts.
for each in (charts, hiring, model_tables, points, searches, text_tables):
    _TEMPLATES.globals[each.__name__.rpartition(".")[2]] = each
_TEMPLATES.globals["leading_gap"] = leading_gap
_TEMPLATES.globals["trends"] = {"performance": performance_charts, "segments": segment_charts}
_TEMPLATES.filters["json"] = partial(json.dumps, ensure_ascii=False)


def render(template: str, **given: object) -> str:
    made = datetime.datetime.now(datetime.UTC)
    return _TEMPLATES.get_template(template).render(given, made=made, fewest=MIN_PEOPLE)
