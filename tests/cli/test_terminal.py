import re

import pytest

from tests.cli.helpers import CHINESE
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import Failure, ModelServer


def on_screen(command, text):
    with (
        ModelServer([answer(text)]) as server,
        command.on_terminal("Hi", *using(server)) as terminal,
    ):
        assert terminal.wait() == 0
    after_spinner = terminal.raw.decode().rpartition("\x1b[2K")[2].replace("\r\n", "\n")
    usage, _, shown = after_spinner.partition("\n")
    assert "Used:" in usage
    return shown


def test_markdown_is_rendered_only_on_a_terminal(command):
    text = "A **bold** word\nand List<int> &#x202e;\n\n- one\n\n```python\nx = 1\n```"
    shown = on_screen(command, text)
    assert "\x1b[1mbold\x1b[0m word\nand List<int> &#x202e;" in shown
    assert "•" in shown
    assert "```" not in shown
    with ModelServer([answer(text)]) as server:
        assert command("Hi", *using(server)).stdout == f"{text}\n"


def test_emphasis_is_rendered_beside_chinese_marks_and_other_stars(command):
    shown = on_screen(command, "**注意：**期限是**“15天”**以内，2*3*4 is *24*")
    assert (
        shown == "\x1b[1m注意：\x1b[0m期限是\x1b[1m“15天”\x1b[0m以内，2*3*4 is \x1b[3m24\x1b[0m\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        "42.",
        "张*三 和 李*四, (a+b)*(c+d)*(e), (a)**2 + (b)**2, Call __init__ in \\\\host\\*",
        "删除 /tmp/*/cache/*/ 和 **/a/**, SELECT COUNT(*), SUM(x)/COUNT(*)",
        f"```sh\ncurl {'--header a ' * 40}\n```",
        f"See https://example.com/{'a/' * 200}",
    ],
)
def test_rendering_loses_nothing(command, text):
    assert on_screen(command, text) == f"{text}\n"


def test_a_chinese_locale_has_chinese_steps_and_approval(command):
    script = [action("shell", command="echo hi"), answer("好")]
    with (
        ModelServer(script) as server,
        command.on_terminal("Hi", "-t", "shell", *using(server), env=CHINESE) as terminal,
    ):
        terminal.expect("行动：shell")
        terminal.expect("允许这次调用吗？")
        terminal.type("是\r")
        terminal.expect("观察：Exit status 0.")
        assert terminal.wait() == 0


def test_errors_are_chinese_but_statuses_and_json_are_the_same(command):
    with ModelServer([Failure(401)] * 2) as server:
        english, chinese = (
            command.in_subprocess("Hi", "--json", "--no-store", *using(server), env=e)
            for e in ({}, CHINESE)
        )
    assert "错误：密钥缺失、有误" in chinese.stderr
    assert english.returncode == chinese.returncode == 1
    assert re.sub(r'"run_id".*', "", english.stdout) == re.sub(r'"run_id".*', "", chinese.stdout)
    for line, words in {
        "--docs nowhere": "不存在",
        "-m qwen": "没有 qwen 的密钥",
        "-m qwn:x": "没有 'qwn' 这个服务商。是不是想用 'qwen'？",
        "-t x": "没有内置工具",
        "--output-schema no.json": "无法读取 no.json",
    }.items():
        done = command.in_subprocess("Hi", *line.split(), env=CHINESE)
        assert done.returncode == 2 and words in done.stderr
