import logging
import os
import re
import shutil
import sys
from functools import partial

import hypothesis
import pytest

from tests.helpers.common import Command, Driver

_SETTINGS = re.compile(
    r"REACT_AGENT_.*|(QIANFAN|DASHSCOPE|TEMPORAL)_.*|PG[A-Z]+|.*_(API_KEY|BASE_URL)|NO_COLOR|FETCH_PAGE_.*|WIKIPEDIA_CONTACT"
)

_PROGRAM_FIXTURES = {"chromium", "postgres", "temporal_server"}

# Unless CI is set, Hypothesis would time each example, and so fail on a busy machine.
hypothesis.settings.register_profile("untimed", hypothesis.settings.get_profile("ci"))
hypothesis.settings.load_profile("untimed")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(tryfirst=True)  # The marks must be there before -m selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        if _PROGRAM_FIXTURES.intersection(item.fixturenames):
            item.add_marker("needs_program")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        _file, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"{reason} (a failure under --no-skips)"
    return report


def _find_or_skip(*names, of=""):
    """The path of a program that goes by any of these names."""
    for name in names:
        if path := shutil.which(name):
            return path
    pytest.skip(f"{of}{names[0]} is not on PATH")


@pytest.fixture(scope="session")
def chromium():
    return _find_or_skip("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def openssl():
    return _find_or_skip("openssl")


@pytest.fixture(scope="session")
def temporal_server():
    """Makes a real server: `with temporal_server(folder) as server`."""
    _find_or_skip("temporal")
    from tests.helpers.cluster import TemporalServer  # The SDK is slow to import.

    return TemporalServer


@pytest.fixture(scope="session")
def postgres():
    """A real server."""
    _find_or_skip("initdb", of="PostgreSQL's ")
    from tests.helpers.postgres import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The address of an empty database."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.needs_program)])
def either_store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return tmp_path / "runs.db"


@pytest.fixture(autouse=True)
def _own_environment(request, monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, and only real-model tests see the folder of models."""
    real = request.node.get_closest_marker("real_model")
    for name in list(os.environ):
        if _SETTINGS.fullmatch(name) and not (real and name == "REACT_AGENT_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGUAGE", "C")  # or a developer's locale would translate the command
    if not real:
        monkeypatch.setenv("REACT_AGENT_SEARCH_MODEL", "none")  # so that none is offered
        monkeypatch.setenv("REACT_AGENT_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def _own_loggers(request, monkeypatch):
    """The command sets up logging for its whole process, which later tests would inherit."""
    for name in ("react_agent", "react_agent.steps", "temporalio"):
        logger = logging.getLogger(name)
        request.addfinalizer(partial(logger.setLevel, logger.level))
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(logger, "propagate", True)


@pytest.fixture(params=["sync", "async"])
def driver(request):
    return Driver(request.param == "async")


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def without_ocr(monkeypatch):
    """As if the ocr extra were not installed."""
    monkeypatch.setitem(sys.modules, "rapidocr", None)


@pytest.fixture(scope="session")
def tiny_embedder(tmp_path_factory):
    from react_agent.providers.local.convert_embedding import EmbeddingConversion
    from tests.helpers.tiny_embedder import write_embedder

    folder = write_embedder(tmp_path_factory.mktemp("embedder"))
    EmbeddingConversion(folder, "tiny").write(folder / "tiny.gguf", "Q8_0")
    return folder / "tiny.gguf"
