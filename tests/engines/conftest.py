import itertools
import os
import shutil

import pytest

from tests.engines.databases import ENGINES, DuckDB, Postgres, Spark
from tests.engines.servers import postgres_programs, postgres_server, spark_session
from tests.support import require_module, unavailable

NUMBERS = itertools.count()


@pytest.fixture(params=ENGINES)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def duck(conn):
    return DuckDB(conn)


@pytest.fixture(scope="session")
def server():
    """The roles `owner` and `reader` are no superusers."""
    psycopg = require_module("psycopg")
    if postgres_programs() is None:
        unavailable("the PostgreSQL server is not installed")
    with postgres_server() as url:
        with psycopg.connect(url("postgres", "postgres"), autocommit=True) as admin:
            for role in ("owner", "reader"):
                admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'")
            admin.execute("ALTER DATABASE postgres OWNER TO owner")
        yield url


@pytest.fixture
def postgres(server):
    psycopg = require_module("psycopg")
    with psycopg.connect(server("postgres", "postgres"), autocommit=True) as admin:
        admin.execute(
            "DROP OWNED BY owner CASCADE; DROP OWNED BY reader CASCADE;"
            "GRANT ALL ON DATABASE postgres TO owner"
        )
    url = server("owner:open-sesame", "postgres")
    with psycopg.connect(url, autocommit=True) as conn:
        yield Postgres(conn, url)


@pytest.fixture(scope="session")
def pyspark():
    module = require_module("pyspark")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        unavailable("Java is not installed")
    return module


@pytest.fixture(scope="session")
def cluster(pyspark):
    """Two executors in processes of their own. Neither can run Python, so no UDF could pass."""
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.sql.session.timeZone": "America/New_York",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        # One driver serves every test, and would remember the large plan of each query.
        "spark.driver.memory": "3g",
        "spark.sql.ui.retainedExecutions": "1",
        # Code that does not compile is otherwise interpreted, with a long trace in the log.
        "spark.sql.codegen.factoryMode": "CODEGEN_ONLY",
    }
    with spark_session("local-cluster[2,1,1024]", settings) as session:
        session.sparkContext.pythonExec = "false"
        yield session


@pytest.fixture
def spark(cluster):
    session, name = cluster.newSession(), f"test_{next(NUMBERS)}"
    session.sql(f"CREATE SCHEMA {name}")
    session.sql(f"USE {name}")
    return Spark(session)
