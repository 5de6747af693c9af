"""When `[DONE]` with no finish reason is a whole reply."""

import pytest

from react_agent import Agent, Model
from react_agent.errors import UnavailableError
from react_agent.providers.vendors.table import VENDORS
from tests.helpers.model_server import DONE, ModelServer, Raw, delta

WHOLE = "Final Answer: 1234"
HALF = Raw([delta("Final Answer: 12"), DONE])


def answer(driver, server, spec, **options):
    return driver.run(Agent(Model(spec, base_url=server.url, api_key="key", **options)), "?").answer


@pytest.mark.parametrize("provider", [v.name for v in VENDORS if v.name not in ("openai", "spark")])
def test_a_vendor_that_sends_finish_reasons_is_asked_again(driver, provider):
    with ModelServer([HALF, WHOLE]) as server:
        assert answer(driver, server, f"{provider}:m") == "1234"


@pytest.mark.parametrize("spec", ["openai:m", "spark"])
def test_another_server_is_trusted_until_it_is_seen_to_send_one(driver, spec):
    with ModelServer([HALF, HALF, WHOLE, HALF, WHOLE]) as server:
        assert [answer(driver, server, spec) for _ in range(4)] == ["12", "12", "1234", "1234"]


def test_a_gateways_other_models_are_judged_apart(driver):
    with ModelServer([WHOLE, HALF]) as server:
        assert [answer(driver, server, spec) for spec in ("openai:a", "openai:b")] == ["1234", "12"]


def test_a_frame_that_says_it_is_not_the_end_is_believed(driver):
    with ModelServer(
        [Raw([{"result": "Final Answer: 12", "is_end": False}, DONE]), WHOLE]
    ) as server:
        assert answer(driver, server, "openai:m") == "1234"


@pytest.mark.parametrize("fault", [None, "stall"])
def test_the_error_names_the_option_that_accepts_such_an_end(driver, fault):
    with ModelServer(lambda body: Raw(HALF.frames, fault=fault)) as server:
        with pytest.raises(UnavailableError, match="accept_bare_end"):
            answer(driver, server, "qwen", retries=0)
        assert answer(driver, server, "qwen", accept_bare_end=True) == "12"
