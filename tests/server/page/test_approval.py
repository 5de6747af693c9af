"""Judging a call, and answering a question."""

import threading

import pytest
from playwright.sync_api import expect

from react_agent.tools import ask_user, calculator, edit_file, run_python, write_to_file
from tests.helpers.common import action, answer, last
from tests.server.page.browsing import (
    MARKUP,
    PHONE,
    answers,
    ask,
    button,
    press,
    second_click,
    tab_to,
)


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


@pytest.mark.parametrize("screen", [{}, PHONE | {"locale": "en-GB"}])
def test_a_long_call_opens_at_its_start_with_its_target_beside_the_buttons(visit, tmp_path, screen):
    (tmp_path / "notes.txt").write_text("old\n")
    call = action("write_to_file", content="A line\n" * 200, filename="notes.txt")
    page = visit([call], [write_to_file], **screen)
    ask(page, "Write it")
    gist = page.locator(".gist")
    for _ in ("live", "past"):
        expect(gist).to_have_text("write_to_filefilename notes.txt")
        expect(page.get_by_text("The agent wants to run")).to_be_in_viewport()
        for place in (0.5, 1):
            for part in (gist, button(page, "Approve"), button(page, "Refuse")):
                expect(part).to_be_in_viewport(ratio=1)
            page.evaluate(f"scroller.scrollTop = scroller.scrollHeight * {place}")
        page.reload()
    press(page, "Edit")
    page.get_by_label("filename").fill("other.txt")
    expect(gist).to_contain_text("other.txt")


def test_the_small_profile_says_why_it_holds_a_call(visit):
    paused = []

    def pause(minutes: int) -> str:
        """Pause the line."""
        paused.append(minutes)
        return "Paused."

    page = visit([action("pause", minutes=120), answer("Paused.")], [pause], profile="small")
    ask(page, "Pause the line for 2 hours.")
    for _ in ("live", "past"):
        expect(page.locator(".held")).to_contain_text("Why it waits: The model chose minutes=120")
        page.reload()
    press(page, "Approve")
    answers(page).to_have_text("Paused.")
    assert paused == [120]


def test_a_call_whose_model_is_gone_is_refused(visit, pay, paid):
    page = visit([action("pay", account=1)], [pay])
    page.locator("#model").select_option("other")
    ask(page, "Pay")
    expect(button(page, "Refuse")).to_be_enabled()
    visit.restart()
    page.reload()
    expect(page.locator(".notice")).to_contain_text("you can only refuse")
    press(page, "Refuse")
    expect(page.locator(".step.refused")).to_be_visible()
    expect(page.locator(".notice")).to_contain_text("no longer offers that model")
    expect(page.locator(".notice button")).to_have_count(0)
    assert (paid, len(visit.model.requests)) == ([], 1)
