"""The queries that try a deployment's functions on the probe rows, in Spark."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from falcc_db.engines.deployer import Deployer
from falcc_db.engines.engine import Engine
from falcc_db.engines.probes import POSITION, Call, Probe, Trial
from falcc_db.engines.spark.dialect import DIALECT
from falcc_db.engines.spark.script import SOURCE, Previous, Writer
from falcc_db.engines.spark.state import serving_query


@contextmanager
def probing(deployer: Deployer[Engine], probe: Probe) -> Iterator[Trial]:
    """A staged version is called through temporary twins of the public functions."""
    engine, names, probes = deployer.engine, deployer.names, _probes_sql(probe)
    functions = {form.name: deployer.own(form.name) for form in probe.forms}
    with ExitStack() as temporary:
        if probe.staged:
            writer, serving = Writer(probe.release), "falcc__trial"
            state = serving_query(writer.release.tag, writer.prediction_type)
            engine.execute(f"CREATE OR REPLACE TEMPORARY VIEW {serving} AS {state}")
            temporary.callback(engine.execute, f"DROP VIEW {serving}")
            for form in probe.forms:
                functions[form.name] = f"{serving}_{form.name}"
                twin = f"TEMPORARY FUNCTION {functions[form.name]}"
                engine.execute(writer.dispatcher(twin, form, serving, Previous()))
                temporary.callback(engine.execute, f"DROP {twin}")
            query = writer.query()
        else:
            ((query,),) = engine.rows(f"SELECT query FROM {deployer.own('query')}")
        calls = [Call(names.of("query"), "score", probes.join(str(query).rsplit(SOURCE, 1)))]
        for form in probe.forms:
            favorable = f", {DIALECT.text(probe.favorable)}" * form.takes_favorable
            called = f"{functions[form.name]}(to_variant_object(struct(*)){favorable})"
            answers = f"answer AS {form.outputs[0]}" if form.is_scalar else "answer.*"
            rows = f"SELECT {POSITION}, {called} AS answer FROM {probes}"
            sql = f"SELECT {POSITION}, {answers} FROM ({rows})"
            calls.append(Call(names.of(form.name), form.name, sql))
        # A JVM that has not warmed up says nothing of the speed, so nothing is timed.
        yield Trial(calls)


def _probes_sql(probe: Probe) -> str:
    """The rows are one constant, so they form one partition and need no Python worker."""
    rows = DIALECT.from_json(list(zip(*probe.texts, strict=True)), "ARRAY<ARRAY<STRING>>")
    columns = (
        f"CAST(texts[{number}] AS {DIALECT.type(sql_type)}) AS {DIALECT.identifier(name)}"
        for number, (name, sql_type) in enumerate(probe.types.items())
    )
    return f"(SELECT {', '.join(columns)} FROM (SELECT explode({rows}) AS texts))"
