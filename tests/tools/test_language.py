"""The built-in tools answer in the run's language."""

import ast
import asyncio
import gettext
import re
import string
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from react_agent import Agent, ToolError, tool, tools
from react_agent.errors import install_advice
from react_agent.testing import FakeModel, tool_context
from tests.helpers.common import ROOT, action, answer

CATALOGUE = gettext.translation("react-agent", ROOT / "react_agent" / "locale", ["zh"])
MODULES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for folder in ("tools", "support/tables")
    for path in (ROOT / "react_agent" / folder).rglob("*.py")
}
TRANSLATING = ("say", "to_say", "explaining")


def agent(folder, chosen, language="zh", **args):
    model = FakeModel([action(chosen.name, **args), answer("done")])
    options = {"workdir": folder, "approve": True, "store": folder / ".journal.db"}
    return Agent(model, tools=[chosen], language=language, **options)


@pytest.mark.parametrize(
    ("chosen", "args", "chinese", "english"),
    [
        (tools.calculator, {"expression": "1/0"}, "除数不能为零。", "Division by zero."),
        (tool(tools.calculator, name="算"), {"expression": "1+"}, "应为数字", "Expected a number"),
        (tools.get_time, {}, "星期", "day, UTC"),
        (tools.write_to_file, {"filename": "a", "content": "xy"}, "向 a 写入 2 个", "Wrote 2"),
        (tools.read_file, {"filename": "a"}, "a 不存在。", "a does not exist."),
        (tools.shell, {"command": "exit 3"}, "退出码 3。\n（没有输出。）", "Exit status 3."),
        (tools.remember, {"text": "茶"}, "已记住。", "Remembered."),
        (tools.translate, {"text": " ", "target_language": "x"}, "请同时给出", "Give both"),
        (tools.fetch_page, {"url": "ftp://"}, "只能读取 http", "Cannot read the page. Only an"),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_a_tool_answers_in_the_language_of_its_run(tmp_path, chosen, args, chinese, english):
    assert chinese in agent(tmp_path, chosen, **args).run("Go").steps[0].observation
    assert chinese in asyncio.run(agent(tmp_path, chosen, **args).arun("Go")).steps[0].observation
    assert english in agent(tmp_path, chosen, "en", **args).run("Go").steps[0].observation


def test_runs_side_by_side_keep_their_own_languages(tmp_path):
    both_started = Barrier(2)

    @tool
    def divide() -> str:
        """Divide."""
        both_started.wait(30)
        return tools.calculator("1/0")

    def observed(language):
        (tmp_path / language).mkdir()
        return agent(tmp_path / language, divide, language).run("Go").steps[0].observation

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(observed, ["zh", "en"])) == ["除数不能为零。", "Division by zero."]


def test_a_direct_call_uses_its_context_or_else_english(tmp_path):
    context = tool_context(workdir=tmp_path, language="zh")
    assert tools.list_files(context=context) == "（文件夹为空。）"
    with pytest.raises(ToolError, match="Division by zero"):
        tools.calculator("1/0")


@pytest.mark.parametrize(
    ("chosen", "args", "chinese", "english"),
    [
        (tools.query_table, {"filename": "a.csv", "sql": "FROM t"}, "未计入的合计行", "of totals"),
        (tools.read_file, {"filename": "a.docx"}, "文件已损坏", "It is damaged"),
    ],
    ids=["table", "document"],
)
def test_the_language_reaches_a_reading_process(tmp_path, chosen, args, chinese, english):
    (tmp_path / "a.csv").write_text("item,cost\ntea,4\nmilk,5\nrice,7\nTotal,16\n")
    (tmp_path / "a.docx").write_bytes(b"PK\x03\x04 cut short")
    assert chinese in agent(tmp_path, chosen, **args).run("Go").steps[0].observation
    assert english in agent(tmp_path, chosen, "en", **args).run("Go").steps[0].observation


def test_our_words_about_an_mcp_server(tmp_path):
    (tmp_path / "server.py").write_text(
        "import os\nfrom mcp.server import MCPServer\nserver = MCPServer('s')\n"
        "@server.tool()\ndef leave() -> str:\n    os._exit(0)\nserver.run()\n"
    )
    with tools.mcp_tools([sys.executable, str(tmp_path / "server.py")]) as [leave]:
        [step] = agent(tmp_path, leave).run("Go").steps
    assert re.match("MCP 服务器“.*”已停止或断开连接", step.observation)


def is_call_of(node, names):
    return isinstance(node, ast.Call) and ast.unparse(node.func) in names


def test_every_message_has_chinese_with_the_same_values():
    def values_in(words):
        """Each value's number, with how it is formatted."""
        fields = [each for each in string.Formatter().parse(words) if each[1] is not None]
        return sorted(
            (name or str(position), spec, conversion or "")
            for position, (_, name, spec, conversion) in enumerate(fields)
        )

    messages = {
        node.args[0].value
        for module in MODULES.values()
        for node in ast.walk(module)
        if is_call_of(node, TRANSLATING) and isinstance(node.args[0], ast.Constant)
    }
    messages |= {install_advice("documents"), install_advice("ocr", "OCR")}
    assert len(messages) > 150
    assert [english for english in messages if CATALOGUE.gettext(english) == english] == []
    for english in messages:
        assert values_in(CATALOGUE.gettext(english)) == values_in(english), english


# These have words for no model: errors in setting up an MCP server, and a batch's workbook.
OUTSIDE_A_RUN = re.compile(r"mcp/(lenient_json|settings|specs|tools)\.py|tables/writing\.py")
# These tell the model all that they do through the prompts' templates.
FROM_TEMPLATES = re.compile(r"tools/(program/|user\.py)")
SENTENCE = re.compile(r"[A-Za-z}] [a-z]{2,}.*[a-z}][.?](\s|[)\]]|$)|^\(?[A-Z][a-z]+\.\)?$")


def bare_sentences(node):
    """The English sentences under a node that do not go through the catalogue."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_call_of(node, (*TRANSLATING, "_")):
        children = node.args[1:]
    elif is_docstring or is_call_of(node, ("re.compile", "SetupError")):  # for the programmer
        children = []
    elif isinstance(node, ast.Constant | ast.JoinedStr):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        text = "".join(
            str(each.value) if isinstance(each, ast.Constant) else "{}" for each in parts
        )
        return [text] if SENTENCE.search(text) else []
    else:
        children = ast.iter_child_nodes(node)
    return [text for child in children for text in bare_sentences(child)]


def test_no_sentence_of_a_tool_bypasses_the_catalogue():
    found = {
        name: bare_sentences(module)
        for name, module in MODULES.items()
        if not (OUTSIDE_A_RUN.search(name) or FROM_TEMPLATES.search(name))
    }
    assert {name: sentences for name, sentences in found.items() if sentences} == {}
