import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import bnclassify as bn

ROOT = Path(__file__).parent.parent
# What the `integration` extra or the public data provide, which the quick tests do without.
HEAVY = {"browser", "jpmml", "postgres", "shared_data", "spark"}
# These take most of the time outside the core's tests. They run in full on the newest libraries alone.
SLOW_FILES = (
    "assessing/test_report*",
    "assessing/test_rare_labels.py",
    "exchange/other_tools/*",
    "exchange/test_sql*",
    "explaining/*",
    "inference/test_intervals.py",
    "learning/test_combinations.py",
    "tabular/test_observations.py",
    "tuning/*",
    "verification/test_twins.py",
)

# Java's optimising compiler takes more of the two cores than these short runs win back.
os.environ.setdefault(
    "JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
)

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables and networks, which lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def models():
    """The folder of example models."""
    return ROOT / "models"


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and gives its exit `code`, `out` and `err`."""
    from bnclassify.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return SimpleNamespace(code=stopped.value.code, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def written(tmp_path):
    """Writes text to a scratch file, and gives its path."""

    def written(text, name="model.yaml"):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return written


@pytest.fixture
def reloaded(tmp_path):
    """Takes a model through `save` and `load`."""

    def reloaded(model):
        bn.save(model, tmp_path / "saved.yaml")
        return bn.load(tmp_path / "saved.yaml")

    return reloaded


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A real local Spark, bound to loopback."""
    if not shutil.which("java") and not os.environ.get("JAVA_HOME"):
        pytest.skip("Spark needs Java, which is absent")
    sql = pytest.importorskip("pyspark.sql")

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # The jobs are tiny, so Java's optimising compiler and parallel collector cost more than they save.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    """A server of our own, in a temporary folder, that listens on a Unix socket only."""
    psycopg = pytest.importorskip("psycopg")
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb") or shutil.which("initdb", path=debian)
    if initdb is None:
        pytest.skip("the PostgreSQL server is absent")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=tester", "--encoding=UTF8", "--locale=C", "--no-sync")
        run(
            "pg_ctl",
            "start",
            "--wait",
            "-l",
            f"{folder}/log",
            "-o",
            f"-k {folder} -c listen_addresses='' -c fsync=off",
        )
        try:
            with psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever needs something in `HEAVY`, as a fixture, a dialect or a group, or is in `SLOW_FILES`, is slow."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        needs = {
            *getattr(item, "fixturenames", ()),
            *(value for value in parameters if isinstance(value, str)),
            *(name for mark in item.iter_markers("xdist_group") for name in mark.args),
        }
        if needs & HEAVY or any(map(item.path.match, SLOW_FILES)):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("BNCLASSIFY_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, but this run allows no skip: {report.longrepr}"
    return report
