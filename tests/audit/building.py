"""Models that are built by hand, so that the right reasons are known without training."""

from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pandas as pd

import falcc_db
from falcc_db import FalccClassifier
from falcc_db.auditing.reporting.contents import tables
from falcc_db.compiler.tables import Names
from falcc_db.database.registry import Registry
from falcc_db.engines.duckdb.monitoring import audit_macro
from falcc_db.engines.lookup import engine_for
from falcc_db.engines.release import Release
from falcc_db.model.groups import Groups
from falcc_db.model.model import Member, Model
from falcc_db.model.regions import Axis, Regions
from falcc_db.schema.columns import Column
from falcc_db.schema.label import Label
from falcc_db.schema.reading import read_rows
from falcc_db.training.data.frames import as_table
from falcc_db.training.data.sample import Sample
from falcc_db.training.evaluation.baseline import measure_baseline
from falcc_exporters.scorer import Scorer, Term
from tests.support import learned_from, loan_model, loans

SEX = Groups((Column("sex", "text", categories=("F", "M"), sensitive=True),), (("F",), ("M",)))
DEBT_ALONE = Scorer((5.0,), (Term("debt", -1.0),))
BY_AGE = {
    "regions": Regions((Axis("age", 4.5, 100),), ((-200,), (200,)), (200, 200)),
    "model_map": ((0, 0, 0),) * 2,
}


def serve(conn, model):
    """Store the model and install only falcc_audit. Deploying is tested apart."""
    version = store(conn, model)
    conn.execute(audit_macro(model.model_, Names(), version))


def serve_all(conn, model):
    """Deploy without the check against Python, which takes most of the time and is tested apart."""
    registry, version = Registry(engine_for(conn), Names()), store(conn, model)
    release = Release(model.model_, registry.names, version, registry.engine.schema)
    for statement in registry.deployer.statements(release):
        conn.execute(statement)
    registry.activate(release, "deploy")


def store(conn, model):
    return Registry(engine_for(conn), Names()).add(model.record)


def audited(conn, table="t", **options):
    """The audit, on whose rows `falcc_audit` and Python have agreed."""
    found = falcc_db.audit(conn, table, **options)
    arguments = "".join(f", {name} := ?" for name in options)
    in_sql = conn.execute(f"FROM falcc_audit('{table}'{arguments})", [*options.values()]).df()
    pd.testing.assert_frame_equal(in_sql, found.rates)
    return found


def people(rows=400, seed=0):
    random = np.random.default_rng(seed)
    numbers = {name: random.integers(0, 10, rows).astype(float) for name in ("debt", "pay", "age")}
    return pd.DataFrame({"sex": random.choice(["F", "M"], rows), **numbers})


def built(*scorers, history=None, compared="approved", **parts):
    """By default one region, in which everyone is approved if the first scorer is above 0."""
    history = people() if history is None else history
    defaults = {
        "label": Label("approved", "INTEGER", ("0", "1")),
        "features": tuple(Column(name, "number") for name in history if name != "sex"),
        "groups": SEX,
        "regions": Regions((), ((),), (len(history),)),
        "pool": (Member(0, 0.0, ""),),
        "model_map": ((0, 0, 0),),
        "favorable": 1,
    }
    model = Model(scorers=scorers, **defaults | parts)
    rows, ones = read_rows(history, model.features + model.groups.columns), np.ones(len(history))
    groups, each = model.groups.assign(rows), np.arange(len(history))
    sample = Sample(model.label, model.features, model.groups, rows, ones, groups, ones, ones, each)
    model = replace(model, baseline=measure_baseline(model, sample, model.judge(rows), compared))
    return FalccClassifier.from_record(replace(loan_model().record, model=model))


def learned(table, **options):
    """A model with no floor, so that no rows need to be held out."""
    return learned_from(table, min_impact_ratio=None, **options)


@cache
def blind_model():
    return learned(
        as_table(*loans(600), None), sensitive=["sex", "race"], favorable=True, blind=True
    )


def audit_of(rows, **options):
    """An audit in a database that holds these rows and no model."""
    with duckdb.connect() as conn:
        conn.register("t", rows)
        return falcc_db.audit(conn, "t", **options)


def table_of(found, name):
    return next(table.rows for table in tables(found) if table.name == name)
