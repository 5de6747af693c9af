"""The page shows the chat that it is in, as the server has it, and finds the others."""

from playwright.sync_api import expect

from react_agent.tools import calculator
from tests.helpers.common import action, answer, prompt
from tests.server.page.browsing import (
    MARKUP,
    answers,
    ask,
    button,
    press,
)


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
    expect(page.locator("#state")).to_contain_text("no such chat")


def test_a_long_list_is_paged_searched_and_passed_by_keyboard(visit):
    page = visit(lambda body: answer(body["model"]))
    for number in range(52):
        visit.ask(f"Topic {number}.", f"s{number}" if number else None)
    page.locator("#model").select_option("other")
    page.reload()
    expect(page.locator("#chats li")).to_have_count(50)
    for keys, reached in [
        ("Tab Enter", page.locator("#question")),
        ("Tab Tab ArrowDown ArrowDown ArrowUp", page.get_by_role("link", name="Topic 50.")),
        ("Tab Tab Tab Tab", button(page, "Show more")),
    ]:
        page.get_by_label("Search chats").focus()
        for key in keys.split():
            page.keyboard.press(key)
        expect(reached).to_be_focused()
    press(page, "Show more")
    expect(page.get_by_role("link", name="Topic 1.")).to_be_focused()
    expect(button(page, "Show more")).to_be_hidden()
    page.get_by_text("Runs outside any chat").click()
    page.get_by_role("link", name="Topic 0.").click()
    expect(page.locator(".query")).to_have_text("Topic 0.")
    page.get_by_label("Search chats").fill("51 topic")
    expect(page.locator("#chats .title")).to_have_text(["Topic 51."])
    ask(page, "Who?")
    answers(page).to_have_text(["other"])


def test_a_chat_that_is_loading_or_has_failed_says_so_and_takes_no_question(visit):
    page = visit(lambda body: answer("Yes."))
    visit.ask("The old one", "old")
    held = []
    page.route("**/sessions/old", lambda route: held.append(route))
    with page.expect_request("**/sessions/old"):
        page.get_by_role("link", name="The old one").click()

    def takes_no_question(state):
        expect(page.locator("#state")).to_contain_text(f"The old one{state}")
        page.locator("#question").fill("And now?")
        page.keyboard.press("Enter")
        expect(page.locator("#send")).to_be_disabled()
        expect(page.locator("#welcome")).to_be_hidden()
        expect(page.locator(".run")).to_have_count(0)

    takes_no_question("Loading")
    held[0].abort()
    takes_no_question("This chat could not be loaded")
    page.unroute("**/sessions/old")
    press(page, "Try again")
    answers(page).to_have_count(1)
    press(page, "Send")
    answers(page).to_have_count(2)
    expect(page.locator(".query")).to_have_text(["The old one", "And now?"])


def test_a_chat_that_loads_late_does_not_replace_the_open_one(visit):
    page = visit(lambda body: answer("Yes."))
    for name in ("slow", "quick"):
        visit.ask(f"The {name} one", name)
    held = []
    page.route("**/sessions/slow", lambda route: held.append(route))
    for name in ("slow", "quick"):
        page.get_by_role("link", name=f"The {name} one").click()
        expect(page).to_have_title(f"The {name} one · react-agent")
    answers(page).to_have_count(1)
    with page.expect_response("**/sessions/slow"):
        held[0].continue_()
    ask(page, "More")
    answers(page).to_have_count(2)
    expect(page.locator(".query")).to_have_text(["The quick one", "More"])


def test_a_tab_catches_up_with_what_another_asks_decides_and_deletes(visit, pay):
    calls = [action("pay", account=number) for number in (1, 2)]
    first = visit([answer("One."), *calls, answer("Two."), answer("Fresh.")], [pay])
    ask(first, "The first")
    answers(first).to_have_text(["One."])
    second = first.context.new_page()
    second.goto(first.url)
    ask(second, "The second")
    first.locator("#question").fill("A draft")
    for account in "12":
        expect(first.locator("dd pre")).to_have_text(account)
        press(second, "Approve")
    answers(first).to_have_text(["One.", "Two."])
    press(second, "Delete chat")
    press(second, "Delete")
    expect(first.locator("#state")).to_contain_text("may have been deleted")
    expect(first.locator(".run, #chats li")).to_have_count(0)
    press(first, "Send")
    answers(first).to_have_text(["Fresh."])
    expect(first.locator(".query")).to_have_text(["A draft"])
    assert "The first" not in prompt(visit.model.requests[-1])


def test_two_words_are_found_in_any_order_and_shown(visit):
    replies = ["Hello.", f"{'Far away. ' * 20}北京今天的天气很好 {MARKUP}", "上海的天气", "Ok."]
    page = visit(list(map(answer, replies)))
    for query, session in [("Plan a trip", "a"), ("And then?", "a"), ("Another trip", "b")]:
        visit.ask(query, session)
    for search, shown in [
        ("天气 TRIP 北京", ["trip", "北京", "天气"]),
        ("<img plan", ["Plan", "<img"]),
    ]:
        page.get_by_label("Search chats").fill(search)
        expect(page.locator("#chats mark")).to_have_text(shown)
        expect(page.locator("#chats .title")).to_have_text(["Plan a trip"])
    visit.ask(f"Budget {'and so on ' * 20}for Berlin", "c")
    page.get_by_label("Search chats").fill("berlin budget")
    expect(page.locator("#chats mark")).to_have_text(["Budget", "Berlin"])
    page.get_by_label("Search chats").fill("上海 北京")
    expect(page.locator("#none")).to_have_text("No chat matches.")
