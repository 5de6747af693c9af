"""What the model and the developer each learn when a tool raises."""

import subprocess
import sys

import pytest

from react_agent import Agent, ToolError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last


def run_failing(driver, error, *, is_async=False):
    def look_up() -> str:
        raise error

    async def look_up_async() -> str:
        raise error

    function = look_up_async if is_async else look_up
    model = FakeModel([action(function.__name__), answer("Sorry.")])
    return driver.run(Agent(model, tools=[function]), "?"), last(model.requests[1])


@pytest.mark.parametrize("is_async", [False, True])
def test_the_traceback_is_logged_and_not_sent(driver, caplog, is_async):
    _, sent = run_failing(driver, KeyError("price"), is_async=is_async)
    [record] = caplog.records
    assert (record.name, record.exc_info[0]) == ("react_agent", KeyError)
    assert "in look_up" in caplog.text and sent == "Observation: The tool failed: KeyError: 'price'"


def test_a_tool_error_is_sent_as_it_is_and_not_logged(driver, caplog):
    _, sent = run_failing(driver, ToolError("Try password=guest."))
    assert sent.endswith("Try password=guest.") and not caplog.records


@pytest.mark.parametrize("padding", [0, 950])
def test_a_password_reaches_neither_the_model_nor_the_log(driver, caplog, padding):
    error = ConnectionError("." * padding + "postgres://app:hunter2222222222222222222@db/shop")
    result, sent = run_failing(driver, error)
    assert "postgres://app:***@db/shop" in sent
    assert "hunter" not in sent + caplog.text + str(result.to_dict())


def test_a_program_that_sets_up_no_log_prints_nothing():
    program = """
from react_agent import Agent
from react_agent.testing import FakeModel
def broken() -> str:
    return {}["x"]
print(Agent(FakeModel(["Action: broken", "Sorry."]), tools=[broken]).run("?").steps[0].outcome)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("error\n", "")
