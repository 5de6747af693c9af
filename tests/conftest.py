import os
import re

import pytest

from tests.helpers.common import Command, Driver

_SETTINGS = re.compile(
    r"REACT_AGENT_.*|(QIANFAN|DASHSCOPE|TEMPORAL)_.*|.*_(API_KEY|BASE_URL)|NO_COLOR|FETCH_PAGE_.*|WIKIPEDIA_CONTACT"
)


@pytest.fixture(autouse=True)
def _own_environment(request, monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, and only real-model tests see the folder that holds the models."""
    real = request.node.get_closest_marker("real_model")
    for name in list(os.environ):
        if _SETTINGS.fullmatch(name) and not (real and name == "REACT_AGENT_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LANGUAGE", "C")  # or a developer's locale would translate the command
    if not real:
        monkeypatch.setenv("REACT_AGENT_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(params=["sync", "async"])
def driver(request):
    return Driver(request.param == "async")


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)
