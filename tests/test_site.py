"""The manual builds as a site that can be searched, and its reference is complete."""

import dataclasses
import enum
import importlib
import inspect
import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import click
import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from react_agent import Tool
from react_agent.cli.entry import command
from tests.helpers.common import ROOT

PUBLIC_MODULES = ["react_agent"] + [
    f"react_agent.{name}"
    for name in ("tools", "events", "errors", "testing", "batch", "server", "temporal")
]


def public_objects():
    """Each export by its full name, and each public method and property of the classes."""
    found = {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            found[f"{module.__name__}.{name}"] = value
            members = vars(value) if inspect.isclass(value) else {}
            for member_name, member in members.items():
                is_code = inspect.isfunction(member) or isinstance(member, property | staticmethod)
                if is_code and not member_name.startswith("_"):
                    found[f"{module.__name__}.{name}.{member_name}"] = getattr(value, member_name)
    return found


def names_to_explain(value):
    if isinstance(value, enum.EnumType):
        return list(value.__members__)
    if inspect.isclass(value) and dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    if inspect.isclass(value):
        takes_arguments = "__init__" in vars(value) and not issubclass(value, Exception)
        return names_to_explain(value.__init__) if takes_arguments else []
    if not inspect.isfunction(value):
        return []
    parameters = inspect.signature(value).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


def test_every_public_name_has_a_docstring_that_explains_its_parameters():
    for name, value in public_objects().items():
        if name == "react_agent.events.Event":  # A union cannot have a docstring.
            continue
        text = value.description if isinstance(value, Tool) else value.__doc__
        # A dataclass with no docstring is given its signature as one.
        assert text and not re.match(r"\w+\(", text), f"{name} has no docstring"
        if re.match(r"The async form of `|Do what `", text):
            continue
        for parameter in names_to_explain(value):
            if parameter != "self" and not parameter.startswith("_"):
                assert f"    {parameter}: " in text, f"{name} does not explain {parameter}"


def build(source, output):
    script = ROOT / "docs/generator/build.py"
    arguments = [sys.executable, script, "--source", source, "--output", output]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8")


def build_pages(folder, pages):
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return build(folder, folder / "site")


HOME = "# Home\n\n## Guides\n\n- [Guide](zh/guide.md)\n"


def test_each_kind_of_broken_link_fails_the_build(tmp_path):
    links = ["gone.md", "../index.md#no-such-heading", "#没有这节", "../../gone.py", "../../gone/"]
    guide = "# 指南\n\n" + " ".join(f"[link]({link})" for link in links)
    pages = {"docs/index.md": HOME, "docs/zh/guide.md": guide, "docs/unlisted.md": "# Unlisted"}
    done = build_pages(tmp_path, pages)
    assert done.returncode == 1
    for fault in ("gone.md", "no-such-heading", "没有这节", "gone.py", "gone/", "unlisted.md"):
        assert re.search(f"WARNING.*{fault}|{fault}.*WARNING", done.stderr), done.stderr


def test_a_page_reads_as_it_does_on_github(tmp_path):
    guide = (
        "# 指南\n\n## 第 1 步：写工具\n\n运行日\n志很有用，\n`store` 指定它。Two\nwords --flag\n\n"
        "[节](#第-1-步写工具) [文件](../../examples/a.py) [目录](../../examples) "
        "[变更](../../CHANGELOG.md#upgrading)"
    )
    pages = {
        "docs/index.md": HOME,
        "docs/zh/guide.md": guide,
        "examples/a.py": "# <b>你好</b>",
        "CHANGELOG.md": "# Changes\n\n## Upgrading",
    }
    done = build_pages(tmp_path, pages)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "site/docs/zh/guide.html").read_text(encoding="utf-8")
    assert 'lang="zh-CN"' in page
    assert 'id="第-1-步写工具"' in page
    assert "运行日志很有用，<code" in page
    assert "Two\nwords --flag" in page
    assert 'href="../../CHANGELOG.html#upgrading"' in page
    for shown in ("files/examples/a.py.html", "files/examples.html"):
        assert f'href="../../{shown}"' in page
        assert "# &lt;b&gt;你好" in (tmp_path / "site" / shown).read_text(encoding="utf-8")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory, worker_id):
    """The address of the real manual, which pytest's workers build once between them."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared if worker_id == "master" else shared.parent) / "site"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            done = build(ROOT, folder)
            assert done.returncode == 0, done.stderr
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def phone(site, chromium):
    """A narrow browser, in which the site must raise nothing and ask for nothing elsewhere."""
    faults = []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page(base_url=site, viewport={"width": 375, "height": 700})
        page.route(lambda url: not url.startswith(site), block)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert not faults


def pages_found(page, query):
    page.goto(f"search.html?q={query}")
    expect(page.locator("#search-results h2")).to_have_text("Search Results", timeout=30_000)
    links = page.locator("ul.search a").all()
    return {link.get_attribute("href").partition("#")[0] for link in links}


def test_search_finds_chinese_and_english(phone):
    # The glossary has the first three only in the middle of a sentence.
    for query in ("进程崩溃", "核对", "崩", "SQLite 数据库", "alphabetical"):
        assert "docs/glossary.html" in pages_found(phone, query), query
    assert "docs/reference/python.html" in pages_found(phone, "resume_stream")
    assert pages_found(phone, "SQLite 熊猫") == set()


def test_the_home_page_leads_to_the_others_on_a_phone(phone):
    phone.goto("")
    phone.locator("header .nav-overlay-icon").click()
    phone.locator(".sidebar-tree").get_by_role("link", name="Glossary").click()
    expect(phone.locator("h1")).to_contain_text("术语表")


def test_the_python_reference_has_every_public_name(phone):
    phone.goto("docs/reference/python.html")
    entries = phone.locator("dt.sig").evaluate_all("all => all.map(entry => entry.id)")
    # The modules have headings, and these two errors have their entries under `errors`.
    elsewhere = {f"react_agent.{name}" for name in ("errors", "events", "AgentError", "ToolError")}
    assert set(entries) == public_objects().keys() - elsewhere
    signatures = "\n".join(phone.locator("dt.sig").all_text_contents())
    assert "steps: int = 10" in signatures
    assert not re.findall(r"Annotated|Unpack|\b_\w+", signatures)


def command_lines(group, line):
    yield line
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield from command_lines(group.get_command(context, name), f"{line} {name}")


@pytest.mark.parametrize(("page", "usage"), [("command", "Usage:"), ("command.zh", "用法：")])
def test_the_command_reference_has_the_help_of_every_command(phone, page, usage):
    phone.goto(f"docs/reference/{page}.html")
    shown = phone.locator("article pre").all_text_contents()
    for line, text in zip(command_lines(command, "react-agent"), shown, strict=True):
        assert re.match(f"{usage} ?{line} ", text), text
