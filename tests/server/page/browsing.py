"""What a person does on the page."""

import contextlib

from playwright.sync_api import expect

from tests.helpers.model_server import Reply

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=2</script><b id="bold">x</b>'
STALL = Reply("Thought: Hm", fault="stall")
PHONE = {"viewport": {"width": 390, "height": 700}, "locale": "zh-CN"}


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
    assert all(each.removeprefix("blob:").startswith(url) for each in fetched)


def ask(page, question):
    expect(page.locator("#send")).to_be_visible()
    expect(page.locator("#send")).to_be_enabled()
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


def log_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    press(page, "Continue")
    expect(page.locator("#login")).to_be_hidden()
