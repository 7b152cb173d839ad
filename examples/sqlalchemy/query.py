"""Read decisions as Superset does, through SQLAlchemy: python query.py loans.duckdb"""

import sys

from sqlalchemy import URL, MetaData, Table, create_engine, func, select, text

# Read-only, so that other readers can open the file at the same time.
url = URL.create("duckdb", database=sys.argv[1])
engine = create_engine(url, connect_args={"read_only": True})

with engine.connect() as conn:
    # A BI tool lists a view's columns, and builds its own queries on them.
    scored = Table("applicants_scored", MetaData(), autoload_with=conn)
    approved = select(scored.c.sex, func.count()).where(scored.c.falcc_prediction)
    for sex, people in conn.execute(approved.group_by(scored.c.sex).order_by(scored.c.sex)):
        print(f"approved {sex}: {people}")

    # Where it lets you write SQL, the macros work too.
    audit = text("""
        SELECT group_name, verdict FROM falcc_audit(:source)
        WHERE region IS NULL AND verdict IS NOT NULL
    """)
    for group, verdict in conn.execute(audit, {"source": "applicants"}):
        print(f"verdict {group}: {verdict}")
