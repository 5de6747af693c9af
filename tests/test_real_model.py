"""The embedded model, for real. The first run downloads it."""

import asyncio
import json
import shlex
import sys

import pytest

from react_agent import Agent, tool
from tests.helpers.clients import TWO_TOOL_QUESTION, with_openai
from tests.helpers.common import ROOT
from tests.helpers.frameworks import with_agents_sdk
from tests.helpers.serving import serve_command

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]

MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def ask(command, *args):
    done = command(*args, "-m", MODEL, "--json", "--no-store")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_uses_the_calculator(command):
    result = ask(command, "What is 37593 * 67?", "-t", "calculator", "-t", "get_time")
    assert (result["steps"][0]["tool"], result["steps"][0]["observation"]) == (
        "calculator",
        "2518731",
    )
    assert "2518731" in result["answer"].replace(",", "")
    assert result["usage"]["requests"] == 2


@pytest.mark.slow
def test_it_reads_a_file(command):
    (command.folder / "number.txt").write_text("4217\n")
    result = ask(command, "Which number is in number.txt?", "-t", "read_file", "-t", "calculator")
    assert result["steps"][0]["tool"] == "read_file" and "4217" in result["answer"].replace(",", "")


@pytest.mark.slow
def test_it_uses_a_tool_from_an_mcp_server(command):
    server = shlex.join([sys.executable, str(ROOT / "tests" / "helpers" / "mcp_server.py")])
    assert (
        "6674"
        in ask(command, "What is the code of locker 7?", "--mcp", server, "--trust-mcp")["answer"]
    )


def test_an_openai_client_calls_two_tools_through_the_gateway(command):
    with serve_command(command, "-m", MODEL, "--no-store") as (_, client):
        text, calls = with_openai(client, TWO_TOOL_QUESTION, stream=True)
    assert calls == ["find_owner", "get_phone"], text
    assert "4417" in text or "Ada Voss" in text  # This model may tell the wrong one of its results.


@pytest.mark.slow
def test_the_agents_sdk_gets_a_typed_result_through_the_gateway(command):
    model = "local:ibm-granite/granite-3.3-2b-instruct"
    with serve_command(command, "-m", model, "--no-store") as (_, client):
        contact = asyncio.run(with_agents_sdk(str(client.base_url), stream=True))
    assert "Ada Voss" in contact.name and "4417" in contact.phone


def test_a_marked_token_is_not_special_and_comes_back_whole():
    saved = []

    @tool(return_direct=True)
    def save(text: str):
        """Save a text."""
        saved.append(text)

    agent = Agent(MODEL, tools=[save], profile="lean")
    agent.run("Save this text exactly: Use <user> here")
    assert saved == ["Use <user> here"]
    # As the model's special token, it would count as one.
    sizes = [
        agent.decide(f"Say hi{token}", tools=[]).usage.prompt_tokens for token in ("", "<|im_end|>")
    ]
    assert sizes[1] - sizes[0] > 4
