"""A private PostgreSQL server and a private Spark cluster, for the tests and the benchmark."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "2",
}
SPARK_ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "PYSPARK_PYTHON": sys.executable,
    "PYSPARK_DRIVER_PYTHON": sys.executable,
}


def postgres_programs():
    """The folder that holds initdb, which Debian keeps off the PATH; or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return Path(found).resolve().parent if found else None


@contextmanager
def postgres_server():
    """Yield a function from a user and a database to a URL. Only `postgres` needs no password."""
    # The server refuses to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="falcc") as folder:
        data = Path(folder, "data")

        def run(program, *arguments):
            command = [postgres_programs() / program, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run(
            "initdb",
            "--username=postgres",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
            "-Atrust",
        )
        (data / "pg_hba.conf").write_text("local all postgres trust\nlocal all all scram-sha-256\n")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "--log", data / "log", "-o", options)
        try:
            yield lambda login, database: f"postgresql://{login}@/{database}?host={quote(folder)}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def spark_session(master, settings=None):
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder:
        builder = SparkSession.builder.master(master)
        builder.config(
            map={**SPARK_SETTINGS, "spark.sql.warehouse.dir": folder, **(settings or {})}
        )
        with patch.dict(os.environ, SPARK_ENVIRONMENT | _own_spark_home(Path(folder, "home"))):
            spark = builder.getOrCreate()
        try:
            spark.sparkContext.setLogLevel("OFF")
            yield spark
        finally:
            spark.stop()


def _own_spark_home(home):
    """A local cluster's workers write under SPARK_HOME, which must not be the installed package."""
    import pyspark

    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    return {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}


def pgbouncer_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def pgbouncer(url):
    """Yield the URL of a pooler in transaction mode. All its clients share one connection."""
    from psycopg.conninfo import conninfo_to_dict

    user = "nobody" if os.geteuid() == 0 else None
    target = " ".join(f"{key}={value}" for key, value in conninfo_to_dict(url).items())
    with tempfile.TemporaryDirectory(prefix="falcc") as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "pool.ini").write_text(
            f"[databases]\npooled = {target}\n[pgbouncer]\nunix_socket_dir = {folder}\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        with subprocess.Popen(
            [pgbouncer_program(), "-q", "pool.ini"], user=user, cwd=folder
        ) as pooler:
            try:
                while not Path(folder, ".s.PGSQL.6432").exists():
                    assert pooler.poll() is None, "PgBouncer did not start"
                    time.sleep(0.02)
                yield f"postgresql://owner@/pooled?host={quote(folder)}&port=6432"
            finally:
                pooler.kill()
