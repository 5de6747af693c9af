"""The page, in headless Chromium."""

import contextlib
import threading

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect, sync_playwright

from react_agent import Limits, Model, tool
from react_agent.server import create_app
from react_agent.tools import ask_user, calculator, edit_file, run_python, update_plan
from tests.helpers.common import action, agent_on, answer, last, prompt, using
from tests.helpers.markdown_cases import AS_WRITTEN, BOLD, without_marks
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import hosting, serve_command

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=2</script><b id="bold">x</b>'
STALL = Reply("Thought: Hm", fault="stall")


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=20_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser


@contextlib.contextmanager
def opened(browser, url, **options):
    """The page, which must raise nothing and load nothing from elsewhere."""
    faults, fetched = [], []
    with browser.new_context(**{"locale": "en-GB"} | options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(url)
        yield page
    assert not faults
    assert all(each.startswith(url) for each in fetched)


@pytest.fixture
def visit(browser, tmp_path):
    """Open the page of an agent on a scripted model, mounted under a path."""
    with contextlib.ExitStack() as stack:

        def visit(script, tools=(), token=None, limits=None, **options):
            model = visit.model = stack.enter_context(ModelServer(script))
            store = tmp_path / "runs.db"
            agent = agent_on(model, tools=tools, limits=limits, store=store, workdir=tmp_path)
            models = {"other": Model("openai:other", base_url=model.url)}
            outer = FastAPI()
            outer.mount("/agent", create_app(agent, models=models, token=token))
            visit.client = stack.enter_context(hosting(outer))
            return stack.enter_context(opened(browser, f"{visit.client.base_url}/agent", **options))

        yield visit


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(account: int, note: str = "") -> str:
        """Pay."""
        paid.append((account, note))
        return "Paid."

    return pay


def ask(page, question):
    expect(page.locator("#send")).to_be_visible()
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def answers(page):
    return expect(page.locator("[data-status=answered] .answer"))


def second_click(page, name):
    """The second half of a double-click, as if it fell on this button."""
    expect(button(page, name)).to_be_enabled()
    button(page, name).hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def tab_to(page, target, key="Tab"):
    expect(target).to_be_enabled()
    for _ in range(30):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"The keyboard does not reach {target}.")


def test_a_conversation_has_an_address_goes_on_with_its_context_and_is_deleted(visit):
    page = visit(
        [action("calculator", expression="6*7"), *map(answer, ["42.", "Yes.", "Still."])],
        [calculator],
    )
    ask(page, "Six sevens?")
    answers(page).to_have_text(["42."])
    ask(page, "Sure?")
    answers(page).to_have_text(["42.", "Yes."])
    address = page.url
    page.reload()
    answers(page).to_have_text(["42.", "Yes."])
    press(page, "New chat")
    expect(page.locator(".run")).to_have_count(0)
    page.get_by_role("link", name="Six sevens?").click()
    answers(page).to_have_count(2)
    ask(page, "And now?")
    answers(page).to_have_text(["42.", "Yes.", "Still."])
    assert page.url == address
    assert all(text in prompt(visit.model.requests[3]) for text in ("Six sevens?", "6*7", "Sure?"))
    press(page, "Delete chat")
    press(page, "Delete")
    expect(page.locator(".run, #chats li")).to_have_count(0)
    page.goto(address)
    expect(page.locator("#problem")).to_contain_text("no such chat")


def test_markdown_is_rendered_and_copied_and_nothing_in_it_runs_or_loads(visit):
    text = (
        "| a | b |\n|---|--:|\n| 1 | 2 |\n\n"
        "- 2*3*4\n- 10~20 or 30~40\n- **结论：**好\n\n[1]: kept\n\n"
        "```py\nprint('<i>')\n```\n\n"
        f"![chart]({{url}}) [run](javascript:window.ran=3) [here](runs) <code>{MARKUP}"
    )
    page = visit(lambda body: answer(text), permissions=["clipboard-read"])
    text = text.format(url=(url := f"{visit.model.url}/chart.png"))
    ask(page, "Show me")
    answers(page).to_contain_text(MARKUP)
    answers(page).to_contain_text("[1]: kept")
    expect(page.locator(".answer td[align=right]")).to_have_text("2")
    expect(page.locator(".answer li")).to_have_text(["2*3*4", "10~20 or 30~40", "结论：好"])
    assert page.locator(".answer [href]").evaluate_all("all => all.map(link => link.href)") == [url]
    assert page.locator(".answer :is(img, script, b)").count() == 0
    assert page.evaluate("window.ran") is None
    for place, copied in ((".code .copy", "print('<i>')"), (".facts .copy", text)):
        page.locator(place).click()
        assert page.evaluate("navigator.clipboard.readText()") == copied


def test_paths_products_and_addresses_are_shown_as_written(visit):
    text = (
        r"C:\me\.ssh __init__.py *.py or *.txt /a/*/b/*.c 长*宽*高 见https://a.test/x，然后继续。"
    )
    page = visit(lambda body: answer(f"{text} *so*"))
    ask(page, "Show me")
    answers(page).to_contain_text(f"{text} so")
    expect(page.locator(".answer a")).to_have_text("https://a.test/x")


def rendered(page, texts):
    """For each text, what the page shows of it, and the parts of that which are bold."""
    script = """async (texts) => {
        const { markdown } = await import(new URL("page/markdown.js", document.baseURI));
        const place = document.body.appendChild(document.createElement("div"));
        place.className = "answer";
        return texts.map((text) => {
            place.replaceChildren(markdown(text));
            const bold = [...place.querySelectorAll("strong")];
            return [place.innerText, bold.map((each) => each.textContent)];
        });
    }"""
    return dict(zip(texts, page.evaluate(script, texts), strict=True))


def test_every_character_of_a_figure_a_path_or_a_formula_stays(visit):
    shown = rendered(visit([]), AS_WRITTEN)
    assert {
        text: words for text, (words, _) in shown.items() if words.split() != text.split()
    } == {}


def test_bold_works_beside_chinese_and_beside_other_stars(visit):
    shown = rendered(visit([]), list(BOLD))
    for text, parts in BOLD.items():
        words, bold = shown[text]
        assert bold == parts
        assert words == without_marks(text, parts)


def test_markup_stays_text_live_and_after_a_reload(visit):
    def fetch(url: str) -> str:
        """Fetch."""
        return MARKUP

    page = visit(
        [action("fetch", url=MARKUP).replace("I need a tool.", MARKUP), answer(MARKUP)], [fetch]
    )
    ask(page, MARKUP)
    for _ in ("live", "past"):
        answers(page).to_have_text(MARKUP)
        for place in (".query", ".result pre", ".thought div >> nth=0", "#chats .title"):
            expect(page.locator(place)).to_have_text(MARKUP)
        assert page.locator("#bold, body script, [onerror]").count() == 0
        page.reload()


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


def test_a_double_click_is_one_action(visit, pay, paid):
    release = threading.Event()
    script = iter([action("pay", account=1), action("pay", account=2), answer("Done.")])
    page = visit(lambda body: release.wait(60) and next(script), [pay])
    page.locator("#question").fill("Pay")
    button(page, "Send").dblclick()
    second_click(page, "Stop")
    release.set()
    button(page, "Approve").dblclick()
    expect(page.locator("dd pre")).to_have_text("2")
    second_click(page, "Approve")
    press(page, "Refuse")
    answers(page).to_have_text(["Done."])
    assert paid == [(1, "")]


def test_a_call_is_laid_out_then_edited_or_refused_with_a_reason_by_keyboard(visit, pay, paid):
    long = 6222020200112233445
    page = visit(
        [action("pay", account=long, note="a\u202eb\nc"), action("pay", account=2), answer("Ok.")],
        [pay],
    )
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type("Pay both\n")
    expect(page.locator("dt")).to_have_text(["account", "note"])
    assert page.locator("dd pre").all_inner_texts() == [str(long), "a\\u202eb\nc"]
    tab_to(page, button(page, "Edit"))
    page.keyboard.press("Enter")
    for account, note in (('"mine"', "rent"), (str(long + 1), None)):
        page.get_by_label("account").fill(account)
        if note:
            page.get_by_label("note").fill(note)
        tab_to(page, button(page, "Approve"))
        page.keyboard.press("Enter")
        expect(page.locator(".notice")).to_contain_text("nothing has run" if note else "account2")
    expect(page.locator(".call")).to_contain_text("rent")
    page.reload()
    tab_to(page, page.get_by_label("Reason to refuse"), "Shift+Tab")
    expect(button(page, "Refuse")).to_be_enabled()
    page.keyboard.type("Not that one\n")
    answers(page).to_have_text("Ok.")
    expect(page.locator(".kind")).to_contain_text(["Call", "Result", "Call", "Refused"])
    expect(page.locator("#question")).to_be_focused()
    assert paid == [(long + 1, "rent")]
    assert "Not that one" in last(visit.model.requests[2])


def test_a_model_that_is_down_is_told_of_in_the_pages_language_and_tried_again(visit):
    reply = Failure(503, headers={"Retry-After": "0"})
    page = visit(lambda body: reply, locale="zh-CN")
    ask(page, "你好")
    expect(page.locator("[data-status=failed] .retry")).to_have_count(1)
    for said in ("暂时无法连接到模型", "模型可能暂时不可用"):
        expect(page.locator(".notice")).to_contain_text(said)
        assert "Scripted" not in page.locator("#chat").inner_text()
        page.get_by_text("技术细节").click()
        expect(page.locator(".notice").get_by_text("Scripted")).to_be_visible()
        page.reload()
    reply = answer("你好！")
    press(page, "重试")
    answers(page).to_have_text(["你好！"])


def test_the_list_is_paged_and_searched_and_the_model_is_kept(visit):
    page = visit(lambda body: answer(body["model"]))
    for number in range(52):
        session = f"s{number}" if number else None
        visit.client.post(
            "/agent/chat/agent_chat", json={"query": f"Topic {number}.", "session": session}
        )
    page.locator("#model").select_option("other")
    page.reload()
    expect(page.locator("#chats li")).to_have_count(50)
    press(page, "Show more")
    expect(page.get_by_role("link", name="Topic 1.")).to_be_focused()
    expect(button(page, "Show more")).to_be_hidden()
    page.get_by_text("Runs outside any chat").click()
    page.get_by_role("link", name="Topic 0.").click()
    expect(page.locator(".query")).to_have_text("Topic 0.")
    page.get_by_label("Search chats").fill("topic 1.")
    expect(page.locator("#chats .title")).to_have_text(["Topic 1."])
    ask(page, "Who?")
    answers(page).to_have_text(["other"])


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


def test_typing_in_the_box_answers_a_question_also_after_a_reload(visit):
    questions = [action("ask_user", question=text) for text in (MARKUP, "Sure?", "Why?")]
    page = visit([*questions, answer("Done.")], [ask_user])
    ask(page, "Book it")
    expect(page.locator(".asked")).to_have_text(MARKUP)
    expect(page.get_by_placeholder("Reply to the agent")).to_be_focused()
    ask(page, "The second one")
    expect(page.locator(".asked")).to_have_text("Sure?")
    page.reload()
    expect(page.locator(".asked")).to_have_text("Sure?")
    press(page, "中文")
    expect(page.locator(".notice")).to_contain_text("等待你的回复")
    ask(page, "是的")
    expect(page.locator(".asked")).to_have_text("Why?")
    press(page, "不回答")
    answers(page).to_have_text(["Done."])
    expect(page.get_by_placeholder("输入问题")).to_be_visible()
    assert "The second one" in last(visit.model.requests[1])
    assert "是的" in last(visit.model.requests[2])


def test_a_reply_that_comes_too_late_stays_in_the_box(visit):
    page = visit([action("ask_user", question="Which?"), answer("Done.")], [ask_user])
    ask(page, "Book it")
    expect(page.locator(".asked")).to_be_visible()
    (run,) = visit.client.get("/agent/runs").json()["runs"]
    visit.client.post(f"/agent/runs/{run['run_id']}/resume", json={"reply": "The first"})
    ask(page, "The second")
    answers(page).to_have_text(["Done."])
    expect(page.locator("#problem")).to_contain_text("already been")
    expect(page.locator("#question")).to_have_value("The second")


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
    expect(page.locator(".shortened")).to_contain_text("The run keeps it all")
    expect(page.locator("#bold")).to_have_count(0)


def test_a_programs_change_is_approved_as_a_diff_and_each_call_is_shown_once(visit, tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("one\ntwo\n")
    code = f"calculator('6*7')\nedit_file('a.txt', 'two', {MARKUP!r})"
    script = [action("run_python", code=code), answer("Done.")]
    page = visit(script, [run_python, calculator, edit_file])
    ask(page, "Edit it")
    expect(page.locator(".diff .removed")).to_have_text("-two")
    expect(page.locator(".diff .added")).to_have_text(f"+{MARKUP}")
    press(page, "Approve")
    answers(page).to_have_text(["Done."])
    expect(page.locator(".call b")).to_have_text(["run_python", "calculator", "edit_file"])
    expect(page.locator(".result")).to_have_count(3)
    assert file.read_text() == f"one\n{MARKUP}\n"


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
