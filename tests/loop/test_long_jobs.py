"""The prompt is a view of the run: all of it stays within reach, and a limit is only a pause."""

import json
import random
import re

import pytest

from react_agent import Agent, Hook, Limits, Refuse, Result, events, tool
from react_agent.errors import UsageError
from react_agent.support.text import estimate_tokens
from react_agent.testing import FakeModel
from react_agent.tools import append_to_file, ask_user, run_python, update_plan, write_to_file
from tests.helpers.common import action, agent_on, answer, last, of_kind, prompt, together
from tests.helpers.model_server import ModelServer, Reply

ORDERS = [
    {"id": f"A-{n}", "customer": f"客户{n}", "status": "overdue" if n == 900 else "paid"}
    for n in range(1500)
]


def giving(value):
    return tool(lambda: value, name="get", description="Get it.", read_only=True)


def run_with(value, *calls, context=None, **options):
    model = FakeModel([action("get"), *calls, answer("Done.")], context=context)
    result = Agent(model, tools=[giving(value)], **options).run("Go.")
    return result, model.requests


def test_a_long_list_is_cut_between_records_and_says_what_it_is():
    _, requests = run_with({"orders": ORDERS, "total": 1500})
    start, note, end = last(requests[1]).split("\n")
    assert start.endswith('"status": "paid"}, ')
    assert end.startswith('{"id": ') and end.endswith('"total": 1500}')
    assert re.match(r"\[Result 1 has \d+ characters in 1500 records \(id, customer, status\)", note)
    assert "read_result(result=1, offset=" in note


def test_the_fields_of_one_nested_object_are_not_given_as_those_of_every_record():
    _, requests = run_with({"id": 1, "owner": {"name": "Ann"}, "notes": "Long. " * 20_000})
    assert re.search(r"\[Result 1 has \d+ characters in 3 records[^(]*\.", last(requests[1]))


def test_the_room_for_a_result_grows_with_the_context():
    shown = [last(run_with(ORDERS, context=size)[1][1]) for size in (8000, 64_000, 1_000_000)]
    assert 3 * len(shown[0]) < len(shown[1]) < len(shown[2])
    assert json.loads(shown[2].removeprefix("Observation: ")) == ORDERS


@pytest.mark.parametrize("value", [ORDERS, json.dumps(ORDERS), json.dumps(ORDERS, indent=2)])
@pytest.mark.parametrize("find", ["OVERDUE", '客户900"'])
def test_a_search_gives_the_whole_record(value, find):
    result, _ = run_with(value, action("read_result", result=1, find=find))
    record, _, note = result.steps[1].observation.rpartition("\n")
    assert json.loads(record.rstrip(", \n")) == ORDERS[900]
    assert note == "[Records of result 1 that hold this text: 1.]"


def random_result(chance):
    def word():
        return "".join(chance.choices('ab1 中文.\n"\\{[', k=chance.choice([1, 8, 40, 3000])))

    def value(depth):
        kind = chance.choice(["word", "list", "object"]) if depth else "word"
        if kind == "word":
            return word()
        members = [value(depth - 1) for _ in range(chance.randint(0, 6))]
        return members if kind == "list" else {f"k{n}": each for n, each in enumerate(members)}

    parts = [value(2) for _ in range(5)] + ["x" * 5000]
    forms = [json.dumps(parts), json.dumps(parts, indent=1, ensure_ascii=False), str(parts)]
    return chance.choice([*forms, "\n".join(map(str, parts))])


@pytest.mark.parametrize("seed", range(12))
def test_every_part_of_any_result_can_be_reached_by_following_the_notes(seed):
    text = random_result(random.Random(seed))
    pages = []

    def reply(messages):
        if len(messages) == 2:
            return action("get")
        seen = messages[-1]["content"].removeprefix("Observation: ")
        more = re.search(r"\n\[Result 1 goes on. Read more with offset=(\d+).\]\Z", seen)
        if "read_result" not in messages[-2]["content"]:
            return action("read_result", result=1)
        pages.append(seen[: more.start()] if more else seen)
        return action("read_result", result=1, offset=int(more[1])) if more else answer("Done.")

    model = FakeModel(reply, context=random.Random(seed).choice([3000, 8000]))
    result = Agent(model, tools=[giving(text)], limits=Limits(steps=999)).run("Go.")
    assert result.answer == "Done."
    assert "".join(pages) == text


@pytest.mark.parametrize("seed", range(8))
def test_every_match_in_any_result_can_be_reached(seed):
    chance = random.Random(seed)
    pieces = re.split("(?<=[ab1])(?=[ab1])", random_result(chance), maxsplit=300)
    marks = [f"<{n}@>" for n in range(len(pieces) - 1)]
    text = "".join(piece + mark for piece, mark in zip(pieces, [*marks, ""], strict=True))

    def reply(messages):
        if len(messages) == 2:
            return action("get")
        rest = re.search(r"Find the rest with offset=(\d+)", messages[-1]["content"])
        if "read_result" in messages[-2]["content"] and not rest:
            return answer("Done.")
        return action("read_result", result=1, find="@>", offset=int(rest[1]) if rest else 0)

    agent = Agent(FakeModel(reply, context=4000), tools=[giving(text)], limits=Limits(steps=999))
    found = "".join(step.observation for step in agent.run("Go.").steps[1:])
    assert [mark for mark in marks if mark not in found] == []


@pytest.mark.parametrize(
    ("args", "message"),
    [({"result": 5}, "numbered 1 to 1"), ({"result": 1, "offset": -1}, "must be from 0")],
)
def test_a_wrong_number_or_offset_is_explained(args, message):
    result, _ = run_with(ORDERS, action("read_result", **args))
    assert result.steps[1].outcome == "error"
    assert message in result.steps[1].observation


def test_the_reader_is_offered_only_once_something_is_left_out_and_the_prefix_holds():
    _, requests = run_with("short")
    assert "read_result" not in prompt(requests[1])
    _, requests = run_with(ORDERS, action("read_result", result=1, find="overdue"))
    assert prompt(requests[2]).startswith(prompt(requests[1]))
    assert prompt(requests[1]).startswith(prompt(requests[0]))

    replies = [together(("get", {})), together(("read_result", {"result": 1, "find": "due"})), "Ok"]
    model = FakeModel(replies)
    result = Agent(model, tools=[giving(ORDERS)], protocol="functions").run("Go.")
    assert [len(request.tools) for request in model.requests] == [1, 2, 2]
    assert "A-900" in result.steps[1].observation


def test_a_small_model_can_read_on_and_a_decision_is_not_offered_that():
    result, _ = run_with(ORDERS, action("read_result", result=1, find="overdue"), profile="small")
    assert "A-900" in result.steps[1].observation
    model = FakeModel([answer("Yes.")])
    Agent(model, tools=[giving("")]).decide("More?", history=result.messages)
    assert "read_result(" not in prompt(model.requests[0])


def test_the_users_own_read_result_keeps_its_name():
    model = FakeModel(
        [action("get"), action("read_earlier_result", result=1, find="overdue"), answer("Done.")]
    )
    own = tool(lambda: "mine", name="read_result", description="Mine.")
    result = Agent(model, tools=[giving(ORDERS), own]).run("Go.")
    assert "read_earlier_result(result=1" in last(model.requests[1])
    assert "A-900" in result.steps[1].observation


def test_an_old_turn_of_a_session_is_within_reach(tmp_path):
    replies = [action("get"), answer("Got."), *[answer("Chat. " * 300)] * 20]
    replies += [action("read_result", result=1, find="overdue"), answer("A-900.")]
    model = FakeModel(replies, context=4000)
    agent = Agent(model, tools=[giving(ORDERS)], store=tmp_path / "runs.db")
    for _ in range(22):
        result = agent.run("Go on.", session="s")
    assert "read_result(result=number)" in prompt(model.requests[-2])
    assert "A-900" in result.steps[0].observation


def test_nothing_is_added_up_over_a_result_that_was_cut_in_storage():
    first, _ = run_with(ORDERS)
    history = first.messages
    text = history[2]["content"]
    history[2]["content"] = f"{text[:25_000]}\n[...]\n{text[-25_000:]}"
    calls = [
        action("read_result", result=1, find="overdue"),
        action("run_python", code="results[1]"),
    ]
    agent = Agent(FakeModel([*calls, answer("No.")]), tools=[run_python])
    read, computed = agent.run("Any overdue?", history=history).steps
    assert "cut in storage" in read.observation
    assert computed.outcome == "error" and "cut in storage" in computed.observation


def report_job(tmp_path, pages, context=8000):
    def page(number: int) -> str:
        """Read a page."""
        filler = "Nothing to see in this line of the page.\n" * 60
        return f"{filler}The fact is F{number}.\n{filler}"

    replies = [action("update_plan", steps=["Read each page", "Write a section for each"])]
    for n in range(pages):
        section = f"Section {n}. " + "Words of the report. " * 100
        replies += [
            action("page", number=n),
            action("append_to_file", filename="r.md", content=section),
        ]
    replies += [action("read_result", result=2, find="fact"), answer("Done.")]
    model = FakeModel(replies, context=context)
    tools = [tool(page, read_only=True), append_to_file, update_plan]
    agent = Agent(model, tools=tools, workdir=tmp_path, limits=Limits(steps=999))
    return list(agent.stream("Write a report.")), model.requests


def test_a_long_job_keeps_its_plan_and_a_trail_and_fits(tmp_path):
    stream, requests = report_job(tmp_path, 30)
    assert all("Write a section for each" in prompt(request) for request in requests[1:])
    assert max(estimate_tokens(prompt(request)) for request in requests) < 6500
    assert '\n2. page {"number": 0}: ok\n' in prompt(requests[40])
    assert "The fact is F0." in stream[-1].result.steps[-1].observation
    shortenings = of_kind(events.Shortened, stream)
    assert shortenings[0].writes and not shortenings[0].steps
    assert shortenings[-1].steps


def test_the_trail_has_a_bound(tmp_path):
    _, requests = report_job(tmp_path, 40, context=4000)
    assert max(estimate_tokens(prompt(request)) for request in requests) < 3300
    assert re.search(r"\n1 to \d+: not listed.", prompt(requests[-1]))
    assert "Write a section for each" in prompt(requests[-1])


def test_a_short_run_is_not_shortened_and_a_cut_result_is_told_once():
    def shortenings(value):
        agent = Agent(
            FakeModel([action("get"), action("nothing"), answer("Done.")]), tools=[giving(value)]
        )
        return of_kind(events.Shortened, agent.stream("Go."))

    assert shortenings("short") == []
    assert shortenings(ORDERS) == [events.Shortened(results=(1,))]


def test_a_write_that_hits_the_token_cap_is_asked_for_in_parts(tmp_path):
    cut = 'Action: write_to_file\nAction Input: {"filename": "r.md", "content": "It began'
    with ModelServer([Reply(cut, finish="length"), answer("Done.")]) as server:
        agent_on(server, tools=[write_to_file, append_to_file], workdir=tmp_path).run("Write.")
    correction = last(server.requests[-1])
    assert "several smaller parts" in correction and "append_to_file" in correction


def counting(calls, **options):
    def count(n: int) -> int:
        """Count."""
        calls.append(n)
        return n

    def reply(messages):
        is_over = len(calls) == 8 or "Do not use a tool now" in messages[-1]["content"]
        return answer(f"Counted {len(calls)}.") if is_over else action("count", n=len(calls))

    return Agent(FakeModel(reply), tools=[count], **options)


@pytest.mark.parametrize(
    ("low", "high"),
    [(Limits(steps=5), Limits(steps=30)), (Limits(tokens=1000), Limits(tokens=None))],
)
@pytest.mark.parametrize("way", ["result", "saved", "id", "latest"])
def test_a_run_goes_on_under_a_higher_limit(driver, tmp_path, low, high, way):
    calls = []
    agent = counting(calls, limits=low, store=tmp_path / "runs.db")
    stopped = driver.run(agent, "Count.")
    assert (stopped.status, stopped.reason.is_limit) == ("gave_up", True)
    assert driver.resume(agent, stopped) == stopped
    saved = Result.loads(stopped.dumps())
    which = {"result": stopped, "saved": saved, "id": stopped.run_id, "latest": None}[way]
    result = driver.resume(agent, which, limits=high)
    assert (result.answer, result.best_effort, calls) == ("Counted 8.", None, list(range(8)))
    assert agent.store.find(result.run_id).status == "answered"


def test_the_model_is_told_of_few_steps_and_then_of_more():
    calls = []
    agent = counting(calls, limits=Limits(steps=5))
    stopped = agent.run("Count.")
    told = ["Steps left: 2" in last(request) for request in agent.model.requests]
    assert told == [False, False, False, True, False, False]
    assert agent.resume(stopped, limits=Limits(steps=6)).reason == "step_limit"
    assert len(calls) == 6
    agent.resume(stopped, limits=Limits(steps=30))
    assert any("more steps. Steps left: 25." in last(each) for each in agent.model.requests)


def asking(*more, **options):
    replies = [action("ask_user", question="Which one?"), *more, answer("Done.")]
    return Agent(FakeModel(replies), tools=[ask_user], **options)


def test_a_question_pauses_until_it_has_a_reply_which_no_approval_is(driver, tmp_path):
    agent = asking(approve=True, store=tmp_path / "runs.db")
    waiting = driver.run(agent, "Book it.")
    assert (waiting.status, waiting.pending.args) == ("needs_input", {"question": "Which one?"})
    assert waiting.messages[-1] == {"role": "assistant", "content": "Which one?"}
    assert driver.resume(agent, waiting, approve=True).status == "needs_input"
    result = driver.resume(agent, waiting.run_id, reply="The second.")
    assert (result.answer, last(agent.model.requests[1])) == ("Done.", "Observation: The second.")
    with pytest.raises(UsageError, match="not waiting for a reply"):
        driver.resume(agent, result, reply="Again.")


def test_a_late_reply_does_not_answer_the_next_question(tmp_path):
    agent = asking(action("ask_user", question="When?"), store=tmp_path / "runs.db")
    first = agent.run("Book it.")
    agent.resume(first, reply="The second.")
    assert agent.resume(first, reply="The second.").pending.args == {"question": "When?"}


def test_a_question_can_be_declined_and_can_come_from_a_sub_agent():
    agent = asking()
    assert agent.resume(agent.run("Book it."), approve=Refuse("No.")).steps[0].outcome == "refused"
    clerk = asking()
    model = FakeModel([action("clerk", task="Book it."), answer("Booked.")])
    boss = Agent(model, tools=[clerk.as_tool("clerk", "Books.")])
    assert boss.resume(Result.loads(boss.run("Go.").dumps()), reply="That.").answer == "Booked."
    assert last(clerk.model.requests[1]) == "Observation: That."


def test_the_same_question_may_be_asked_again_and_a_masked_reply_is_in_no_record():
    class Mask(Hook):
        def after_call(self, call, text, context):
            return text.replace("SECRET", "***")

    agent = asking(*[action("ask_user", question="Which one?")] * 3, hooks=[Mask()])
    result = agent.run("Book them.")
    for _ in range(4):
        result = agent.resume(Result.loads(result.dumps()), reply="SECRET")
    assert (result.answer, result.steps[3].observation) == ("Done.", "***")
    assert "SECRET" not in result.dumps()
