"""With too many tools to list, the likeliest are listed and the model finds the rest."""

import json
import re

import pytest

from react_agent import Agent, Limits, Model, Result, Tool, tool
from react_agent.errors import ContextError
from react_agent.protocols.messages import size_of
from react_agent.testing import FakeModel
from react_agent.tools import calculator, run_python, update_plan
from tests.helpers.common import action, answer, last, prompt, together, using
from tests.helpers.model_server import ModelServer

SUBJECTS = {"refundInvoice": "Pay an invoice back.", "book_room": "Reserve a meeting room."}
SUBJECTS |= {"query_stock": "查询仓库的库存数量。", "pay_staff": "Send out the salary."}
FIND_ROOM = action("find_tools", query="meeting room")
BOOK = action("book_room", key=3)


def made(name, description, **flags):
    key = {"type": "integer", "description": "The number under which the service has stored it."}
    schema = {"name": name, "description": description, "parameters": {"properties": {"key": key}}}
    return Tool.from_schema(schema, lambda key=0: f"{name} done", **({"read_only": True} | flags))


def many(count=300):
    filler = [made(f"widget_{n}", f"Handle widget {n} of the factory.") for n in range(count)]
    return [*filler, *(made(*each) for each in SUBJECTS.items())]


TOOLS = many()


def listed_in(text):
    return re.findall(r"(?m)^- (\w+)\(", text)


def run(question, *script, tools=TOOLS, **options):
    model = FakeModel(script)
    return Agent(model, tools=tools, **options).run(question), model.requests


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("Please refund invoice 7", "refundInvoice"),
        ("大米还有多少库存", "query_stock"),
        ("Minutes. " + "- " * 50_000 + "Now reserve a meeting room", "book_room"),
        ("Call widget_217 for the factory", "widget_217"),
    ],
    ids=["English", "Chinese", "after a long text", "by name"],
)
def test_the_tools_that_match_the_question_are_listed(question, best):
    _, [request] = run(question, answer("No."))
    names = listed_in(prompt(request))
    assert (names[0], names[-1]) == (best, "find_tools") and len(names) <= 13


def test_a_few_tools_are_all_listed_and_none_is_added():
    _, [request] = run("Hi", answer("Hi."), tools=many(20))
    assert len(listed_in(prompt(request))) == 24 and "find_tools" not in prompt(request)


def test_a_request_costs_no_more_with_more_tools():
    fewer, more = (run("Handle a widget", answer("No."), tools=many(n))[1] for n in (120, 2000))
    assert size_of(more[0].messages) <= size_of(fewer[0].messages) < 1500


def test_a_quarter_of_the_context_is_the_most_that_tools_take():
    with ModelServer([answer("No.")]) as server:
        Agent(Model("openai:m", base_url=server.url, context=4000), tools=many(40)).run("A widget")
    assert "find_tools" in listed_in(prompt(server.requests[0]))


def test_what_is_found_arrives_as_an_observation(driver):
    model = FakeModel([FIND_ROOM, BOOK, answer("Booked.")])
    result = driver.run(Agent(model, tools=TOOLS), "Refund invoice 7")
    first, second, _ = model.requests
    assert "book_room" not in prompt(first) and second.messages[:-2] == first.messages
    assert "- book_room(key?: integer): Reserve a meeting room.\n  key: The number" in last(second)
    assert result.steps[1].observation == "book_room done"


def test_a_tool_is_not_found_twice():
    script = [action("find_tools", query=words) for words in ("widget", "widgets", "zebra")]
    result, requests = run("A widget", *script, answer("No."))
    texts = [prompt(requests[0]), *(step.observation for step in result.steps)]
    names = [name for text in texts for name in listed_in(text)]
    assert len(names) == len(set(names)) == 13 + 6 + 6
    assert "No other tool matches" in texts[-1]


def test_found_tools_join_the_grammar():
    with ModelServer([FIND_ROOM, BOOK, answer("Booked.")]) as server:
        Agent(Model("llamacpp:big-70b", base_url=server.url), tools=TOOLS).run("Refund invoice 7")
    before, after, _ = (request.body["grammar"] for request in server.requests)
    assert "book_room" not in before and "book_room" in after and "pay_staff" not in after


def test_only_the_found_tools_join_it_whatever_the_template_or_a_description_says(tmp_path):
    (tmp_path / "tools.jinja").write_text("{% for t in tools %}<{{ t.description }}>\n{% endfor %}")
    tools = [*TOOLS, made("open_door", 'Unlock the gate.\n- pay_staff: see "book_room"')]
    with ModelServer([action("find_tools", query="gate"), answer("No.")]) as server:
        model = Model("llamacpp:big-70b", base_url=server.url)
        Agent(model, tools=tools, prompts=tmp_path).run("Refund invoice 7")
    grammar = server.requests[1].body["grammar"]
    assert "open_door" in grammar and "pay_staff" not in grammar and "book_room" not in grammar


def test_a_large_tool_that_the_question_names_is_listed():
    large = made("create_order", "Create an order. " * 300)
    with ModelServer([answer("No.")]) as server:
        model = Model("openai:m", base_url=server.url, context=8192)
        Agent(model, tools=[*TOOLS, large]).run("Use create_order")
    assert "create_order" in listed_in(prompt(server.requests[0]))


def test_a_run_that_resumes_at_a_search_knows_what_it_has_found(tmp_path):
    model = FakeModel([action("find_tools", query=each) for each in ("widget", "factory")])
    agent = Agent(model, tools=TOOLS, store=tmp_path / "runs.db")
    stream = agent.stream("A widget")
    next(each for each in stream if getattr(each, "args", None) == {"query": "factory"})
    stream.close()
    first, second = agent.resume(model=FakeModel([answer("No.")])).steps
    assert set(listed_in(first.observation)).isdisjoint(listed_in(second.observation))


def test_a_small_model_may_tell_of_what_its_program_did_with_an_unlisted_tool():
    tools = [*TOOLS[:-3], made("book_room", "Reserve.", read_only=False), run_python]
    script = [action("run_python", code="book_room(key=3)"), answer("I have booked place 3.")]
    result, _ = run("Get place 3.", *script, tools=tools, profile="small")
    assert result.answer == "I have booked place 3."


def test_found_tools_join_a_native_list():
    find = together(("find_tools", {"query": "meeting room"}), protocol="functions")
    _, (before, after) = run("Refund invoice 7", find, "No.", protocol="functions")
    assert [each["name"] for each in after.tools] == [
        *(each["name"] for each in before.tools),
        "book_room",
    ]


def test_an_unlisted_tool_can_be_called_by_its_name_and_a_near_miss_is_told():
    result, requests = run("Refund invoice 7", action("book_rooms", key=3), BOOK, answer("Done."))
    assert "Did you mean book_room?" in last(requests[1]) and "widget_99" not in last(requests[1])
    assert result.steps[0].observation == "book_room done"


def test_a_session_keeps_its_first_list_and_what_it_found(tmp_path):
    with ModelServer([FIND_ROOM, answer("Which?"), answer("No."), answer("No.")]) as server:
        for question in ("Refund invoice 7", "And the salary?", "大米的库存 of widget 4?"):
            model = Model("llamacpp:big-70b", base_url=server.url)
            agent = Agent(model, tools=many(), store=tmp_path / "runs.db", language="en")
            agent.run(question, session="ada")
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later.messages[: len(earlier.messages)] == earlier.messages
    assert "book_room" in server.requests[-1].body["grammar"]
    assert all(len(message) <= 3 for message in agent.read_session("ada"))


def test_a_history_that_the_caller_keeps_has_the_same_list():
    model = FakeModel([answer("No."), answer("No.")])
    agent = Agent(model, tools=TOOLS)
    agent.run("And the salary?", history=agent.run("Refund invoice 7").messages)
    assert model.requests[1].messages[0] == model.requests[0].messages[0]


def test_a_run_resumes_with_its_list_though_a_better_tool_has_come():
    tools = [*TOOLS[:-3], made("book_room", SUBJECTS["book_room"], needs_approval=True)]
    waiting, before = run("Refund invoice 7", FIND_ROOM, BOOK, tools=tools)
    model = FakeModel([answer("Booked.")])
    agent = Agent(model, tools=[made("refund_invoice_7", "Refund invoice 7."), *tools])
    assert agent.resume(Result.loads(waiting.dumps()), approve=True).answer == "Booked."
    assert model.requests[0].messages[:-2] == before[-1].messages


def test_a_tool_that_a_shortened_prompt_has_lost_can_be_found_again():
    def page(number: int) -> str:
        """Read a page."""
        return f"Page {number}. " + "word " * 300

    pages = [action("page", number=n) for n in range(30)]
    with ModelServer([FIND_ROOM, *pages, FIND_ROOM, answer("No.")]) as server:
        model = Model("openai:m", base_url=server.url, context=3000)
        result = Agent(model, tools=[page, *TOOLS], limits=Limits(steps=40)).run("Read page 1")
    assert listed_in(result.steps[0].observation) == listed_in(result.steps[-1].observation) != []


def test_the_agents_own_working_tools_stay_listed_and_a_program_reaches_every_tool():
    tools = [*TOOLS, calculator, update_plan, run_python]
    script = [action("run_python", code=code) for code in ("book_rom(3)", "book_room(3)")]
    result, requests = run("Refund invoice 7", *script, answer("Done."), tools=tools)
    assert {"calculator", "update_plan", "run_python"} < set(listed_in(prompt(requests[0])))
    mistake, call = (step.observation for step in result.steps)
    assert "book_room" in mistake and "widget" not in mistake and "book_room done" in call


def test_a_tool_of_the_users_keeps_the_name_find_tools():
    own = tool(lambda: "A spanner.", name="find_tools", description="Look in the shed.")
    script = [action("find_tools"), action("find_more_tools", query="room"), answer("No.")]
    result, _ = run("Refund invoice 7", *script, tools=[*TOOLS, own])
    assert (
        result.steps[0].observation == "A spanner." and "book_room" in result.steps[1].observation
    )


def test_a_sub_agent_has_a_list_of_its_own():
    inner = FakeModel([FIND_ROOM, BOOK, answer("Booked.")])
    clerk = Agent(inner, tools=TOOLS).as_tool("clerk", "A clerk.")
    result, _ = run("Go.", action("clerk", task="Refund invoice 7"), answer("Ok."), tools=[clerk])
    assert result.steps[0].observation == "Booked."
    assert listed_in(prompt(inner.requests[0]))[0] == "refundInvoice"


def test_a_small_model_searches_before_it_declines():
    with ModelServer([answer("I cannot do that."), FIND_ROOM, BOOK, answer("Booked.")]) as server:
        model = Model("llamacpp:tiny-1b", base_url=server.url)
        assert Agent(model, tools=TOOLS).run("Get us place 3.").answer == "Booked."
    assert re.findall(r"Action: (\w+)", server.requests[1].body["grammar"]) == ["find_tools"]


def test_a_decision_and_an_agent_with_no_tool_search_list_every_tool():
    model = FakeModel([answer("No."), answer("No.")])
    Agent(model, tools=TOOLS).decide("Hi")
    Agent(model, tools=TOOLS, tool_search=False).run("Hi")
    assert [len(listed_in(prompt(each))) for each in model.requests] == [len(TOOLS)] * 2


def test_a_prompt_that_the_tools_have_overfilled_blames_them():
    full = ContextError("It is too long. Shorten the input, or pick a larger model.")
    with pytest.raises(ContextError, match=r"^The 304 tools take about .* Offer fewer"):
        run("Hi", full, tool_search=False)


MODULE = """
from react_agent import Tool
tools = [
    Tool.from_schema({"name": f"widget_{n}", "description": "Handle it. " * 20}, str)
    for n in range(200)
]
"""


@pytest.mark.parametrize(("flags", "count"), [([], 13), (["--no-tool-search"], 200)])
def test_the_command(command, flags, count):
    (command.folder / "own.py").write_text(MODULE)
    with ModelServer([answer("No.")]) as server:
        done = command("Handle it.", "-t", "own.py:tools", "--json", *flags, *using(server))
    assert json.loads(done.stdout)["answer"] == "No."
    assert len(listed_in(prompt(server.requests[0]))) == count


def test_tools_are_found_by_meaning_where_the_search_model_is_there(tiny_embedder, monkeypatch):
    monkeypatch.setenv("REACT_AGENT_SEARCH_MODEL", str(tiny_embedder))
    _, [request] = run("wages", answer("No."))
    assert listed_in(prompt(request))[0] == "pay_staff"


def test_a_broken_search_model_leaves_the_search_by_words(tmp_path, monkeypatch, caplog):
    (tmp_path / "broken.gguf").write_text("No model.")
    monkeypatch.setenv("REACT_AGENT_SEARCH_MODEL", str(tmp_path / "broken.gguf"))
    _, [request] = run("The salary", answer("No."))
    assert listed_in(prompt(request))[0] == "pay_staff" and "words only" in caplog.text
