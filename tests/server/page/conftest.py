"""The page is tested in headless Chromium."""

import contextlib

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect, sync_playwright
from starlette.routing import Mount

from react_agent import Model, tool
from react_agent.server import create_app
from tests.helpers.common import agent_on
from tests.helpers.model_server import ModelServer
from tests.helpers.serving import hosting
from tests.server.page.browsing import opened


@pytest.fixture(scope="package")
def browser(chromium):
    expect.set_options(timeout=6_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser


class Site:
    """An agent on a scripted model, mounted under a path. Calling it opens the page."""

    def __init__(self, browser, folder, stack):
        self._browser = browser
        self._folder = folder
        self._stack = stack
        self._outer = FastAPI()

    def __call__(self, script, tools=(), token=None, limits=None, profile=None, **options):
        self.model = self._stack.enter_context(ModelServer(script))
        self._agent = agent_on(
            self.model,
            tools=tools,
            limits=limits,
            profile=profile,
            store=self._folder / "runs.db",
            workdir=self._folder,
        )
        self.restart(token=token, models={"other": Model("openai:other", base_url=self.model.url)})
        self.client = self._stack.enter_context(hosting(self._outer))
        url = f"{self.client.base_url}/agent"
        return self._stack.enter_context(opened(self._browser, url, **options))

    def restart(self, **options):
        """Put a new server, with these options, at the same address."""
        self._outer.router.routes[:] = [Mount("/agent", create_app(self._agent, **options))]

    def ask(self, query, session):
        """As another caller."""
        body = {"query": query, "session": session}
        return self.client.post("/agent/chat/agent_chat", json=body).json()


@pytest.fixture
def visit(browser, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(browser, tmp_path, stack)


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(account: int, note: str = "") -> str:
        """Pay."""
        paid.append((account, note))
        return "Paid."

    return pay
