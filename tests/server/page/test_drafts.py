"""What is typed stays with its chat, and what is sent runs once."""

import pytest
from playwright.sync_api import expect

from react_agent.tools import ask_user
from tests.helpers.common import action, answer
from tests.server.page.browsing import (
    answers,
    ask,
    button,
    log_in,
    press,
)


def open_chat(page, title):
    page.get_by_role("link", name=title).click()
    expect(page.locator(".query").first).to_have_text(title)


def test_a_question_a_reply_and_an_edit_each_stay_with_their_chat(visit, pay, paid):
    script = [action("ask_user", question="Which?"), action("pay", account=1), answer("Paid.")]
    page = visit(script, [ask_user, pay])
    visit.ask("Book it", "book")
    visit.ask("Pay it", "pay")
    box = page.locator("#question")
    box.fill("A new question")
    open_chat(page, "Book it")
    expect(box).to_be_empty()
    box.fill("The second")
    open_chat(page, "Pay it")
    expect(box).to_be_empty()
    press(page, "Edit")
    page.get_by_label("account").fill("2")
    page.get_by_label("Reason to refuse").fill("Or not")
    press(page, "New chat")
    page.reload()
    expect(box).to_have_value("A new question")
    open_chat(page, "Book it")
    expect(box).to_have_value("The second")
    open_chat(page, "Pay it")
    expect(page.get_by_label("Reason to refuse")).to_have_value("Or not")
    press(page, "Approve")
    answers(page).to_have_text("Paid.")
    assert paid == [(2, "")]


def test_a_question_and_an_edit_outlast_a_change_of_token(visit, pay, paid):
    page = visit([action("pay", account=1), answer("Paid.")], [pay], token="first")
    log_in(page, "first")
    expect(page.locator("#none")).to_have_text("No chats yet.")
    box = page.locator("#question")
    box.fill("Pay it")
    visit.restart(token="second")
    expect(button(page, "Enter the token")).to_be_visible()
    expect(box).to_be_focused()
    press(page, "Send")
    log_in(page, "second")
    expect(box).to_have_value("Pay it")
    press(page, "Send")
    press(page, "Edit")
    page.get_by_label("account").fill("2")
    visit.restart(token="third")
    press(page, "Approve")
    log_in(page, "third")
    press(page, "Approve")
    answers(page).to_have_text(["Paid."])
    assert paid == [(2, "")]


def lose_reply(route):
    route.fetch()
    route.abort()


@pytest.mark.parametrize("drop", [lose_reply, lambda route: route.abort()])
def test_a_question_runs_once_if_the_network_drops_and_it_is_tried_again(visit, drop):
    page = visit(lambda body: answer("Yes."))
    page.route("**/agent_chat", drop, times=1)
    page.route("**/sessions/*", lambda route: route.abort())  # So only Try again can find it.
    ask(page, "Once?")
    expect(page.locator(".notice")).to_contain_text("Sending failed")
    press(page, "Try again")
    answers(page).to_have_text(["Yes."])
    assert len(visit.model.requests) == 1


def test_a_reply_leaves_the_box_only_once_it_has_arrived(visit):
    page = visit([action("ask_user", question="Which?"), answer("Done.")], [ask_user])
    ask(page, "Book it")
    expect(page.locator(".asked")).to_be_visible()
    page.route("**/resume", lambda route: route.abort(), times=1)
    ask(page, "The second")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
    expect(page.locator("#question")).to_have_value("The second")
    page.route("**/resume", lose_reply, times=1)
    press(page, "Send")
    answers(page).to_have_text(["Done."])
    expect(page.locator("#question")).to_be_empty()
    expect(page.locator("#problem")).to_be_empty()


def test_after_a_reload_a_question_that_arrived_is_shown_and_one_that_did_not_is_kept(visit):
    page = visit(lambda body: answer("Yes."))
    page.route("**/agent_chat", lambda route: route.abort(), times=1)
    ask(page, "Lost")
    expect(page.locator(".notice")).to_contain_text("cannot be reached")
    page.reload()
    page.route("**/agent_chat", lose_reply, times=1)
    with page.expect_event("requestfailed", lambda request: "agent_chat" in request.url):
        press(page, "Try again")
    page.reload()
    answers(page).to_have_text(["Yes."])
    expect(page.locator(".query")).to_have_text(["Lost"])
    assert len(visit.model.requests) == 1
