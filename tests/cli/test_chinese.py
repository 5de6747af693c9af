"""Each command under a Chinese locale. What it prints is Chinese, and what it stores is not."""

import copy
import csv
import json
import pickle
import re
import shlex
import socket
import sys

import httpx
import pytest
from rich.cells import cell_len

from react_agent import Model
from react_agent.errors import UsageError
from react_agent.support.language import localized
from tests.cli.helpers import CHINESE, english_in
from tests.helpers.common import action, answer, latest, spare_port, using
from tests.helpers.model_server import Failure, ModelServer

REFUSED_KEY = Failure(401, message="密钥无效")
FILES = {
    "空.csv": "",
    "无列.csv": "甲,乙\n1,2\n",
    "坏.jsonl": '{"question": \n',
    "坏.json": "{",
    "坏.db": "不是数据库" * 100,
    "无答案.jsonl": '{"question": "几？"}\n',
    "问题.txt": "一加一是几？\n",
    "空.py": "",
    "图.bin": "\0\1\2\3" * 100,
}


def chinese(done):
    """All that was printed, which must hold no English."""
    text = done.stdout + done.stderr
    assert english_in(text) == []
    return text


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("ask --modle x", 2, "没有 '--modle' 这个选项。 是不是想用"),
        ("ask --model", 2, "选项 '--model' 需要一个值"),
        ("ask 问 --protocol x", 2, "的值无效：只能是 'react', 'json', 'functions' 之一"),
        ("ask 问 -f .", 2, "是文件夹，不是文件"),
        ("ask 问 -m qwen", 2, "没有 qwen 的密钥。请设置 DASHSCOPE_API_KEY"),
        ("ask 问 -m qwn", 2, "没有 'qwn' 这个服务商"),
        ("ask 问 -m local:./无.gguf", 2, "无.gguf 不存在"),
        ("ask 问 -m qwen --model-option temperature=9", 2, "必须是：0 到 2 之间的数"),
        ("ask 问 -m qwen -f 图.bin", 2, "它不是文本、文档、表格或图片"),
        ("ask 问 --output-schema 无.json", 2, "无法读取 无.json：文件或文件夹不存在"),
        ("chat 3fa9", 2, "3fa9"),
        ("resume", 2, "没有未完成的运行"),
        ("resume --approve --reason 不", 2, "只能选一种"),
        ("runs show", 2, "缺少参数 'ID'"),
        ("runs show 3fa9", 2, "中没有运行 '3fa9'"),
        ("runs show 甲 乙", 2, "有多余的参数（乙）"),
        ("runs --store 坏.db", 1, "已损坏，或不是运行日志"),
        ("runs import 坏.jsonl", 2, "第 1 行无法使用"),
        ("batch", 2, "缺少参数 '输入文件'"),
        ("batch 空.csv -o 出.csv -m ollama:m", 2, "文件中没有问题"),
        ("batch 无列.csv -o 出.csv -m ollama:m", 2, "现有的列：甲, 乙"),
        ("batch 坏.jsonl -o 出.csv -m ollama:m", 2, "第 1 行不是完整的 JSON"),
        ("batch 问题.txt -o 出.doc", 2, "输出文件名必须以"),
        ("eval 无答案.jsonl", 2, "第 1 行：必须给出答案"),
        ("serve -m =", 2, "不完整"),
        ("worker", 2, "需要连接 Temporal 服务器"),
        ("worker --temporal http://x", 2, "必须是 host:port 的形式"),
        ("mcp -m qwen", 2, "没有 qwen 的密钥"),
        ("tools -t 空.py", 2, "里没有工具"),
        ("tools --openapi 坏.json", 2, "缺少用双引号括起的键名"),
        ("tools --mcp 坏.json", 2, "不是有效的 JSON"),
        ("tools --mcp 无此程序", 2, "无此程序"),
        ("tools -t calculator -t shell", 0, "[可能需要批准]"),
        ("keys delete qwen", 2, "没有保存 qwen 的密钥"),
        ("keys sett", 2, "是不是想用 'set'"),
        ("config set max-steps 0", 2, "不在范围"),
        ("config set base-url http://localhost", 2, "地址要对应一个模型"),
        ("doctor -m ernie", 2, "千帆 v2 的 API 密钥"),
    ],
)
def test_a_mistake_is_explained_in_chinese(command, in_chinese, line, status, words):
    for name, text in FILES.items():
        (command.folder / name).write_text(text, encoding="utf-8")
    done = command(*shlex.split(line))
    assert done.returncode == status
    assert words in chinese(done)


def test_a_run_from_its_question_to_its_deletion(command, in_chinese):
    script = [action("shell", command="true"), answer("好")]
    script = [re.sub(r"Thought: .*", "Thought: 想", each) for each in script]
    with ModelServer(script) as server:
        asked = command("请执行", "-t", "shell", "-v", *using(server))
        assert asked.returncode == 4 and "等待批准：shell" in chinese(asked)
        listed = chinese(command("runs"))
        assert "  等待批准        请执行" in listed
        assert "用量：2 次请求" in chinese(command("resume", "--approve", "-v"))
    run_id = listed.split()[0]
    shown = chinese(command("runs", "show", run_id))
    assert "：已回答" in shown and "问题：请执行" in shown and "答案：好" in shown
    exported = command("runs", "export").stdout
    assert json.loads(exported)["status"] == "answered"
    assert "已删除" in chinese(command("runs", "delete", run_id))
    assert "新增 1 个" in chinese(command("runs", "import", stdin=exported))


def test_chat_keys_and_config(command, in_chinese):
    with ModelServer(["Final Answer: 好"]) as server:
        done = command("chat", *using(server), stdin="你好\n/help\n/undo\n")
    assert "已撤销：你好" in chinese(done)
    assert "已保存 qwen 的密钥" in chinese(command("keys", "set", "qwen", stdin="sk-12345678"))
    command("config", "set", "model", "qwen")
    command("config", "set", "fallback", "ernie")
    assert "现已清除" in chinese(command("config", "unset", "model"))


def test_a_refused_key_is_shown_in_chinese_and_stored_in_english(command, in_chinese):
    with ModelServer([REFUSED_KEY]) as server:
        done = command("问", "--json", *using(server), env={"OPENAI_API_KEY": "sk-12345678"})
    assert "请求失败（HTTP 401）：密钥无效。请检查 OPENAI_API_KEY 中的密钥。" in done.stderr
    assert english_in(done.stderr) == []
    [stored] = json.loads(command("runs", "--json").stdout)
    for error in (json.loads(done.stdout)["error"], stored["error"]):
        assert error.endswith("failed (HTTP 401): 密钥无效. Check the key in OPENAI_API_KEY.")


def test_a_batch_reports_in_chinese_and_writes_english_columns(command, in_chinese):
    def script(body):
        is_refused = "乙" in latest(body["messages"])
        return Failure(451, message="不行") if is_refused else answer("好")

    (command.folder / "in.txt").write_text("甲\n乙\n", encoding="utf-8")
    with ModelServer(script) as server:
        done = command("batch", "in.txt", "-o", "out.csv", *using(server))
    assert "已处理 2/2 行：1 行已回答，1 行失败" in chinese(done)
    rows = list(csv.DictReader((command.folder / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["status"] for row in rows] == ["answered", "failed"]
    assert rows[1]["reason"].endswith("Reword the question.")
    with ModelServer(lambda body: REFUSED_KEY) as server:
        done = command("batch", "in.txt", "-o", "other.csv", *using(server))
    assert "请求失败（HTTP 401）" in chinese(done)


def test_the_table_of_scores_lines_up(command, in_chinese):
    (command.folder / "t.csv").write_text("question,answer\n甲,1\n乙,2\n", encoding="utf-8")
    with ModelServer(lambda body: answer("1")) as server:
        done = command("eval", "t.csv", *using(server))
        as_json = json.loads(command("eval", "t.csv", "--json", *using(server)).stdout)
    assert "未答对的原因：答错 1" in chinese(done)
    headings, totals, *_ = done.stdout.splitlines()
    assert cell_len(headings.removesuffix("任务")) == cell_len(totals.removesuffix("全部"))
    assert as_json["failures"] == {"wrong_answer": 1}


def test_the_doctor_reports_in_chinese_except_as_json(command, in_chinese):
    with ModelServer(lambda body: answer("一，二，三")) as server:
        options = ("-m", "spark", "--base-url", server.url)
        key = {"SPARK_API_KEY": "12345678"}
        text = chinese(command("doctor", *options, env=key))
        checks = json.loads(command("doctor", "--json", *options, env=key).stdout)["checks"]
    assert "正常   密钥和地址       spark:" in text and "注意   特性" in text
    assert (checks[0]["verdict"], checks[0]["check"]) == ("ok", "key and address")
    assert checks[-1]["detail"].isascii()


def test_a_server_starts_in_chinese_and_answers_in_english(command):
    with ModelServer([]) as model:
        server = command.start("serve", "--port", "0", *using(model), env=CHINESE)
        try:
            line = server.stderr.readline().decode()
            address = re.match(r"服务已启动：(\S+)", line)[1]
            error = httpx.get(f"{address}/runs/3fa9", trust_env=False).text
        finally:
            server.kill()
            server.communicate()
    assert "3fa9" in error and error.isascii()


def test_a_port_that_is_taken(command, in_chinese):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", "--port", taken.getsockname()[1])
    assert "端口已被占用" in chinese(done)


def test_a_program_gets_english_errors_in_any_locale(monkeypatch):
    for name, value in CHINESE.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match="There is no provider 'x'") as caught:
        Model("x:y")
    message = str(caught.value)
    assert localized(caught.value) == message
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(copy.deepcopy(caught.value))
    assert json.loads(json.dumps(message)) == message


def test_a_database_that_is_down_is_quoted_within_chinese(command, in_chinese):
    done = command("runs", "--store", f"postgresql://app:hunter22@127.0.0.1:{spare_port()}/db")
    assert done.returncode == 1 and "hunter22" not in done.stderr
    assert re.fullmatch(r"错误：无法连接运行日志 .*refused.*。请检查地址，.*。\n", done.stderr)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_missing_extra_can_be_installed_with_or_without_a_clone(
    command, language, request, monkeypatch
):
    if language == "zh":
        request.getfixturevalue("in_chinese")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "react_agent.store.postgres.storage", raising=False)
    done = command("runs", "--store", f"postgresql://127.0.0.1:{spare_port()}/db")
    assert done.returncode == 2
    assert done.stderr.isascii() == (language == "en")
    assert re.findall(r'pip install "(.*?)"', done.stderr) == [
        "react-agent[postgres] @ git+URL",
        ".[postgres]",
    ]


def test_steps_and_advice_use_chinese_punctuation_and_placeholders(command, in_chinese):
    with ModelServer([action("ask_user", question="哪个？"), answer("好。")]) as server:
        asked = command("ask", "问", "-t", "ask_user", *using(server))
        declined = command("resume", "--reason", "不知道")
    assert "--reply 你的回答" in asked.stderr
    assert "观察：（已拒绝）不知道" in declined.stderr


def test_an_empty_list_of_keys_or_defaults_says_so(command, in_chinese):
    assert "还没有保存任何密钥" in command("keys").stderr
    assert "还没有保存任何默认值" in command("config").stderr


def test_a_file_that_cannot_be_searched_is_explained_in_each_readers_language(command, in_chinese):
    (command.folder / "资料").mkdir()
    (command.folder / "资料/坏.pdf").write_bytes(b"\0\1\2")
    (command.folder / "资料/公文.ofd").write_bytes(b"PK\3\4\0")
    with ModelServer([action("search_files", query="报销"), answer("无。")] * 2) as server:
        done = command("ask", "报销？", "--docs", "资料", *using(server))
        command("ask", "Any claims?", "--docs", "资料", *using(server))
    assert "未能搜索：坏.pdf。文件已损坏，或不是 .pdf 文件" in done.stderr
    assert "files are not read" not in done.stderr
    assert "文件已损坏，或不是 .pdf 文件" in latest(server.requests[1].messages)
    assert "It is damaged, or is not a .pdf file" in latest(server.requests[3].messages)
