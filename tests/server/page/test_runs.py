"""Following a run, stopping it, and taking it up again."""

import contextlib
import threading

import pytest
from playwright.sync_api import expect

from react_agent import Limits, tool
from react_agent.tools import (
    calculator,
    run_python,
    update_plan,
)
from tests.helpers.common import action, answer, prompt, using
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import serve_command
from tests.server.page.browsing import (
    MARKUP,
    STALL,
    answers,
    ask,
    button,
    opened,
    press,
)
from tests.server.test_sessions import begin


def test_an_approved_call_outlives_a_reload_and_only_stop_stops(visit):
    release, calls = threading.Event(), []

    @tool(needs_approval=True)
    def slow() -> str:
        """Take a while."""
        calls.append(1)
        release.wait(60)
        return "ready"

    page = visit(
        [action("slow"), Reply(answer("Half of it"), fault="stall"), answer("Whole.")], [slow]
    )
    ask(page, "Go")
    press(page, "Approve")
    for leave in (page.reload, lambda: (press(page, "New chat"), page.go_back()), release.set):
        expect(page.locator("[data-status=running] .call")).to_contain_text("slow {}")
        expect(page.locator(".result")).to_have_count(0)
        leave()
    expect(page.locator(".result")).to_contain_text("ready")
    expect(page.locator(".answer")).to_contain_text("Half")
    press(page, "Stop")
    assert visit.model.wait_for_hangup()
    expect(page.locator(".answer")).to_be_empty()
    press(page, "Resume")
    answers(page).to_have_text("Whole.")
    assert calls == [1]


def test_a_model_that_is_down_is_told_of_in_the_pages_language_and_tried_again(visit):
    reply = Failure(503, headers={"Retry-After": "0"})
    page = visit(lambda body: reply, locale="zh-CN")
    ask(page, "你好")
    expect(page.locator("[data-status=failed] .retry")).to_have_count(1)
    for _ in ("live", "past"):
        expect(page.locator(".notice")).to_contain_text("暂时无法连接到模型")
        assert "Scripted" not in page.locator("#chat").inner_text()
        page.get_by_text("技术细节").click()
        expect(page.locator(".notice").get_by_text("Scripted")).to_be_visible()
        page.reload()
    reply = answer("你好！")
    press(page, "重试")
    answers(page).to_have_text(["你好！"])


def test_a_killed_run_is_interrupted_and_resumes(browser, command):
    with ModelServer([STALL, answer("Back.")]) as model, contextlib.ExitStack() as stack:
        with serve_command(command, *using(model)) as (_, client):
            page = stack.enter_context(opened(browser, str(client.base_url)))
            ask(page, "Go")
            expect(page.locator("#chats")).to_contain_text("Running")
            assert model.wait_for_request()
        expect(page.locator(".working")).to_contain_text("Reconnecting")
        with serve_command(command, *using(model), "--port", client.base_url.port):
            for place in (".notice", "#chats"):
                expect(page.locator(place)).to_contain_text("Interrupted")
            press(page, "Resume")
            answers(page).to_have_text("Back.")


def test_the_model_knows_of_turns_that_gave_up_or_were_stopped(visit):
    script = [action("calculator", expression="6*7"), answer("Maybe."), STALL, answer("I know.")]
    page = visit(script, [calculator], limits=Limits(steps=1))
    ask(page, "The first")
    expect(page.locator(".notice")).to_contain_text("Gave up")
    ask(page, "The second")
    assert visit.model.wait_for_request(3)
    press(page, "Stop")
    ask(page, "The third")
    answers(page).to_have_text("I know.")
    assert all(text in prompt(visit.model.requests[3]) for text in ("The first", "The second"))


def test_a_long_job_shows_its_plan_and_its_program_and_goes_on_after_a_limit(visit):
    code = f"# {MARKUP}\nfor n in (6, 7):\n    print(calculator(f'{{n}}*7'))"
    script = [
        action("update_plan", steps=["Add", MARKUP]),
        action("run_python", code=code),
        action("update_plan", steps=["[x] Add", MARKUP]),
        answer("Maybe."),
        action("rows"),
        answer("Done."),
    ]
    rows = tool(lambda: list(range(200_000)), name="rows")
    page = visit(script, [update_plan, run_python, calculator, rows], limits=Limits(steps=3))

    def shows_the_job():
        expect(button(page, "Go on")).to_be_enabled()
        expect(page.locator(".plan li")).to_have_text(["Add", MARKUP])
        expect(page.get_by_role("checkbox", checked=True)).to_have_accessible_name("Add")
        assert page.locator(".program").text_content() == code
        expect(page.locator(".result:has(.agent) pre")).to_have_text(["42", "49"])

    ask(page, "Do it")
    shows_the_job()
    page.reload()
    shows_the_job()
    press(page, "Go on")
    answers(page).to_have_text(["Done."])
    for _ in ("live", "past"):
        expect(page.locator(".shortened")).to_contain_text("The run keeps it all")
        page.reload()
    expect(page.locator("#bold")).to_have_count(0)


def test_in_chinese_in_the_dark_on_a_phone_with_a_token(visit):
    phone = {"viewport": {"width": 360, "height": 640}, "locale": "zh-CN", "color_scheme": "dark"}
    page = visit([answer("长" * 50 + "x" * 300)], token="secret", **phone)
    for token, shown in (("wrong", "令牌不正确"), ("secret", None)):
        page.get_by_label("令牌").fill(token)
        press(page, "继续")
        expect(page.get_by_text(shown) if shown else page.locator("#model")).to_be_visible()
    page.locator("#question").fill("你好")
    press(page, "发送")
    expect(page.locator("[data-status=answered]")).to_be_visible()
    assert (
        page.evaluate("Math.max(document.documentElement.scrollWidth, scroller.scrollWidth)") == 360
    )
    press(page, "对话")
    expect(page.locator("#chats")).to_contain_text("你好")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 25, 27)")
    press(page, "浅色或深色")
    press(page, "EN")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("#send")).to_have_text("Send")


def test_each_result_shows_under_its_own_call(visit):
    release = threading.Event()

    @tool(read_only=True)
    def look(key: str) -> str:
        """Look a key up."""
        if key == "slow":
            release.wait(60)
        return f"found {key}"

    calls = [("look", {"key": "slow"}), ("look", {"key": "quick"})]
    page = visit([Reply(tool_calls=calls), answer("Both.")], [look])
    ask(page, "Go")
    expect(page.locator(".result")).to_contain_text("found quick")
    release.set()
    expect(page.locator("[data-status=answered] .answer")).to_have_text("Both.")
    expect(page.locator(".call, .result")).to_contain_text(
        ['"slow"', "found slow", '"quick"', "found quick"]
    )


@pytest.mark.parametrize(
    ("failure", "cause"),
    [(Failure(401), "refused the server's API key"), (Failure(404), "the model's name")],
)
def test_the_cause_of_a_failure_is_the_same_after_a_reload(visit, failure, cause):
    page = visit(lambda body: failure)
    ask(page, "Go")
    for _ in ("live", "past"):
        expect(page.locator(".notice")).to_contain_text(cause)
        page.reload()


def test_a_run_that_waits_its_turn_is_stopped_and_never_asks_the_model(visit):
    release = threading.Event()
    page = visit(lambda body: release.wait(60) and answer("Yes."))
    page.goto(f"{page.url}#chat=a")
    expect(page.locator("#state")).to_contain_text("no such chat")
    page.route("**/sessions/a", lambda route: route.abort())  # It must not see the other run yet.
    begin(visit.client, "/agent/chat/agent_chat", query="Ahead", session="a")
    ask(page, "Behind")
    expect(page.locator(".working")).to_contain_text("Waiting for this chat's earlier run")
    press(page, "Stop")
    expect(page.locator(".notice")).to_contain_text("Stopped")
    (listed,) = visit.client.get("/agent/sessions").json()["sessions"]
    assert listed["status"] == "running"
    page.unroute("**/sessions/a")
    release.set()
    answers(page).to_have_text(["Yes."])
    expect(page.locator(".query")).to_have_text(["Ahead", "Behind"])
    assert len(visit.model.requests) == 1
