"""The page, in headless Chromium."""

import contextlib
import os
import shutil
import threading

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect, sync_playwright

from react_agent import tool
from react_agent.server import create_app
from tests.helpers.common import action, agent_on, answer, prompt
from tests.helpers.model_server import ModelServer, Reply
from tests.helpers.serving import hosting

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script><b id="bold">x</b>'

pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="chromium is not on PATH")


@pytest.fixture
def visit(tmp_path):
    """Open the page of an agent on a scripted model, mounted under a path."""
    with contextlib.ExitStack() as stack:
        faults, fetched = [], []

        def visit(script, tools=(), token=None, **context):
            model = visit.model = stack.enter_context(ModelServer(script))
            outer = FastAPI()
            outer.mount(
                "/agent", create_app(agent_on(model, tools=tools, store=tmp_path / "runs.db"), token=token)
            )
            visit.url = f"{stack.enter_context(hosting(outer)).base_url}/agent"
            browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=CHROMIUM)
            stack.callback(browser.close)
            page = browser.new_page(**{"locale": "en-GB"} | context)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: fetched.append(request.url))
            page.goto(visit.url)
            return page

        expect.set_options(timeout=20_000)
        yield visit
        assert not faults
        assert all(url.startswith(visit.url) for url in fetched)


def ask(page, question):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_run_shows_as_it_happens_and_a_follow_up_has_its_history(visit):
    release = threading.Event()

    def slow() -> str:
        """Take a while."""
        release.wait(60)
        return "ready"

    page = visit([action("slow"), answer("All done."), answer("Again.")], [slow])
    ask(page, "Go")
    expect(page.locator(".thought")).to_contain_text("I need a tool.")
    expect(page.locator(".call")).to_contain_text("slow {}")
    expect(page.locator(".result")).to_have_count(0)
    release.set()
    expect(page.locator(".result")).to_contain_text("ready")
    expect(page.locator("[data-status=answered] .answer")).to_have_text("All done.")
    ask(page, "More")
    expect(page.locator(".answer")).to_have_text(["All done.", "Again."])
    assert "All done." in prompt(visit.model.requests[2])


def test_calls_are_shown_exactly_then_approved_or_refused_even_after_a_reload(visit):
    paid = []

    @tool(needs_approval=True)
    def pay(account: int, note: str = "") -> str:
        """Pay."""
        paid.append(account)
        return "Paid."

    long = 6222020200112233445
    page = visit(
        [action("pay", account=long, note="a\u202eb"), action("pay", account=2), answer("Done.")], [pay]
    )
    ask(page, "Pay both")
    expect(page.locator(".notice")).to_contain_text(f'pay {{"account":{long},"note":"a\\u202eb"}}')
    assert not paid
    press(page, "Approve")
    expect(page.locator(".notice")).to_contain_text('{"account":2}')
    expect(page.locator(".call")).to_have_count(2)
    page.reload()
    page.locator("#runs button", has_text="Needs approval").click()
    press(page, "Refuse")
    expect(page.locator(".answer")).to_have_text("Done.")
    expect(page.locator(".kind")).to_contain_text(["Call", "Result", "Call", "Refused"])
    assert paid == [long]


def test_markup_stays_text_live_and_in_a_past_run(visit):
    def fetch(url: str) -> str:
        """Fetch."""
        return MARKUP

    page = visit([action("fetch", url=MARKUP).replace("I need a tool.", MARKUP), answer(MARKUP)], [fetch])
    ask(page, MARKUP)
    for _ in ("live", "past"):
        for place in (
            ".query",
            ".result pre",
            "[data-status=answered] .answer",
            ".thought div >> nth=0",
            "#runs .title",
        ):
            expect(page.locator(place)).to_have_text(MARKUP)
        assert page.locator("#bold, body script, [onerror]").count() == 0
        assert page.title() == "react-agent"
        page.reload()
        page.locator("#runs button").click()


def test_half_an_answer_is_taken_away_and_the_run_resumes(visit):
    page = visit(
        [
            Reply(answer("Half of it"), fault="drop"),
            Reply(answer("Again and"), fault="stall"),
            answer("Whole."),
        ]
    )
    ask(page, "Go")
    expect(page.locator(".notice")).to_contain_text("not an answer")
    expect(page.locator(".answer")).to_be_empty()
    press(page, "Resume")
    expect(page.locator(".answer")).to_contain_text("Again")
    press(page, "Stop")
    assert visit.model.wait_for_hangup()
    expect(page.locator(".answer")).to_be_empty()
    press(page, "Resume")
    expect(page.locator(".answer")).to_have_text("Whole.")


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
    assert page.evaluate("Math.max(document.documentElement.scrollWidth, scroller.scrollWidth)") == 360
    press(page, "记录")
    expect(page.locator("#runs")).to_contain_text("已回答")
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
    expect(page.locator(".call, .result")).to_contain_text(['"slow"', "found slow", '"quick"', "found quick"])
