import pytest

from react_agent import Agent
from react_agent.testing import FakeModel
from react_agent.tools import openapi_tools
from tests.helpers.common import action, answer, last
from tests.helpers.rest_service import RestService


@pytest.fixture
def service():
    with RestService() as running:
        yield running


@pytest.fixture
def other():
    """A second origin."""
    with RestService() as running:
        yield running


@pytest.fixture
def load(service):
    """Gives the only tool of a document, pointed at `service`."""

    def only_tool(source, **options):
        [tool] = openapi_tools(source, base_url=service.url, **options)
        return tool

    return only_tool


@pytest.fixture
def observe():
    """Has a model call the tool, and gives what it is told."""

    def observation(tool, /, **args):
        model = FakeModel([action(tool.name, **args), answer("done")])
        Agent(model, tools=[tool], approve=True).run("Go")
        return last(model.requests[1]).removeprefix("Observation: ")

    return observation
