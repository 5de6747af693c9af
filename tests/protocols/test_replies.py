"""Every sample reply, through a whole streamed run."""

import json

import pytest

from react_agent import Agent, Tool, events
from react_agent.testing import FakeModel
from tests.helpers.common import DATA, agent_on, of_kind, shown_answer
from tests.helpers.model_server import ModelServer

SCHEMAS = json.loads((DATA / "replies" / "tools.json").read_text())
CASES = [json.loads(line) for line in (DATA / "replies" / "cases.jsonl").read_text().splitlines()]
ENDING = {
    "react": "Final Answer: END",
    "json": '{"action": {"name": "finish", "args": {"answer": "END"}}}',
}

every_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


def outcome(make_agent, case, *, may_withdraw=False):
    """What became of the case's reply, in the form of its `expect`."""
    calls = []
    tools = [
        Tool.from_schema(schema, lambda _name=schema["name"], **args: calls.append((_name, args)))
        for schema in SCHEMAS
    ]
    stream = list(make_agent(tools=tools, protocol=case["protocol"]).stream("Question"))
    answer = stream[-1].result.answer
    assert shown_answer(stream) == answer
    assert may_withdraw or not of_kind(events.AnswerWithdrawn, stream)
    if answer != "END":
        assert not calls
        return {"type": "final", "answer": answer}
    if not calls:
        return {"type": "retry"}
    name, args = calls[0]
    return {"type": "action", "tool": name, "args": args}


@every_case
def test_at_any_chunk_size(case):
    for size in (1, 2, 3, 7, 64, 10_000):
        model = FakeModel([case["reply"], ENDING[case["protocol"]]], chunk_size=size)
        assert (
            outcome(lambda model=model, **options: Agent(model, **options), case) == case["expect"]
        )


@every_case
def test_on_a_server_that_obeys_stop(case):
    """The model says the same again for as long as it is asked the same."""

    def script(body):
        return case["reply"] if len(body["messages"]) == 2 else ENDING[case["protocol"]]

    with ModelServer(script, obey_stop=True) as server:
        assert (
            outcome(lambda **options: agent_on(server, **options), case, may_withdraw=True)
            == case["expect"]
        )
