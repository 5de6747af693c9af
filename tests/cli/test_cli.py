import json
import signal

import pytest

from tests.helpers.common import action, answer, last, prompt, using
from tests.helpers.model_server import Failure, ModelServer, Reply

SUM = [action("calculator", expression="6*7"), answer("It is 42.")]
TOOLS = '''
from react_agent import tool

@tool
def shout(text: str) -> str:
    """Say it loudly."""
    print("noise from the tool")
    return text.upper()

def helper(): ...
'''


@pytest.mark.parametrize("words", [["ask", "6 times 7?"], ["6 times 7?"], ["6", "times", "7?"]])
def test_only_the_answer_goes_to_stdout(command, words):
    with ModelServer(SUM) as server:
        done = command(*using(server), *words)
    assert (done.returncode, done.stdout) == (0, "It is 42.\n")
    assert done.stderr.splitlines()[1:3] == [
        'Action: calculator {"expression": "6*7"}',
        "Observation: 42",
    ]
    assert last(server.requests[0]) == "Question: 6 times 7?"


def test_json_is_one_object(command):
    with ModelServer(SUM) as server:
        result = json.loads(command("?", "--json", *using(server)).stdout)
    assert (result["status"], result["answer"], result["usage"]["total_tokens"]) == (
        "answered",
        "It is 42.",
        30,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_piped_input_is_added(command, encoding):
    with ModelServer([answer("ok")]) as server:
        command("Sum up", *using(server), stdin="第一行很长\r\n第二行也很长\r\n".encode(encoding))
    assert last(server.requests[0]) == "Question: Sum up\n\n第一行很长\n第二行也很长"
    assert "Answer the user's question" in prompt(server.requests[0])


def test_giving_up_is_status_3_and_prints_no_answer(command):
    with ModelServer([SUM[0], answer("maybe 40")]) as server:
        done = command("?", "--max-steps", 1, *using(server))
    assert (done.returncode, done.stdout) == (3, "")
    assert "--max-steps" in done.stderr and "not an answer: maybe 40" in done.stderr


def test_a_service_error_is_status_1_and_hides_the_key(command):
    with ModelServer([Failure(401, message="Bad key sk-secret-123456")]) as server:
        done = command("?", "--json", *using(server), env={"OPENAI_API_KEY": "sk-secret-123456"})
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "failed")
    assert "OPENAI_API_KEY" in done.stderr and "secret-123456" not in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "Give a question"),
        (["?", "--nonsense"], "--nonsense"),
        (["?", "-m", "qwen"], "DASHSCOPE_API_KEY"),
        (["?", "-m", "qwem:x"], "Did you mean 'qwen'"),
        (["?", "-t", "calculater"], "Did you mean calculator"),
        (["?", "-t", "missing.py"], "no file"),
        (["?", "-t", "broken.py"], "broken.py, line 2: ZeroDivisionError"),
        (["?", "-t", "json:nothing"], "named nothing"),
        (["?", "--base-url", "http://127.0.0.1:1"], "needs a model"),
        (["?", "--model-option", "heat=1"], "temperature"),
    ],
)
def test_bad_usage_is_status_2(command, args, cause):
    (command.folder / "broken.py").write_text("x = 1\n1 / 0\n")
    done = command(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("spec", ["providers.py", "providers.py:shout", "providers:shout"])
def test_users_tools_load_and_cannot_print_into_the_answer(command, spec):
    (command.folder / "providers.py").write_text(TOOLS)
    with ModelServer([action("shout", text="hi"), answer("HI")]) as server:
        done = command.in_subprocess("?", "-t", spec, *using(server))
    assert done.stdout == "HI\n" and "noise from the tool" in done.stderr
    assert last(server.requests[1]) == "Observation: HI"
    assert "helper" not in prompt(server.requests[0])
    assert "calculator" not in prompt(server.requests[0])


def test_tools_lists_names_and_schemas(command):
    assert "calculator(expression: string" in command("tools").stdout
    [schema] = json.loads(command("tools", "-t", "计算器工具", "--json").stdout)
    assert (schema["name"], schema["parameters"]["required"]) == ("calculator", ["expression"])


def test_control_characters_never_get_out(command):
    (command.folder / "own.py").write_text("def page():\n    return '\\x1b]0;title\\x07'")
    nasty = "a\x1b[2Jb\x9bc\rd\u202ee"
    script = [f"Thought: {nasty}\nAction: page\nAction Input: {{}}", answer(nasty)]
    with ModelServer(script * 2) as server:
        done, as_json = (
            command("?", "-t", "own.py", *more, *using(server)) for more in ([], ["--json"])
        )
    assert not set("\x1b\x07\x9b\r\u202e") & set(done.stdout + done.stderr + as_json.stdout)
    assert json.loads(as_json.stdout)["answer"] == nasty


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
def test_a_terminal_gets_live_steps(command, env):
    script = [SUM[0], Reply(answer("It is \x1b[2J[red]42."), delay=0.05)]
    with (
        ModelServer(script) as server,
        command.on_terminal("?", *using(server), env=env) as terminal,
    ):
        terminal.expect("Observation: 42")
        assert terminal.wait() == 0
    assert terminal.text.endswith("It is \\u001b[2J[red]42.\r\n")
    assert (b"\x1b" in terminal.raw) == (not env)
    assert b"\x1b[2J" not in terminal.raw


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_hangs_up_with_no_traceback_and_no_half_answer(command, number):
    with ModelServer([Reply(answer("The first half"), fault="stall"), answer("Whole.")]) as server:
        process = command.start("?", *using(server))
        assert server.wait_for_request(timeout=30)
        process.send_signal(number)
        out, err = process.communicate()
        assert (process.returncode, out) == (130, b"")
        assert b"Traceback" not in err and b"react-agent resume" in err
        assert server.wait_for_hangup()
        assert command("resume").stdout == "Whole.\n"


def test_an_unreadable_stdin_and_a_narrow_encoding(command):
    with ModelServer([answer("café 😀")]) as server, (command.folder / "sink").open("w") as sink:
        process = command.start(
            "?", "--json", *using(server), stdin=sink, env={"PYTHONIOENCODING": "ascii"}
        )
        assert json.loads(process.communicate()[0])["answer"] == "café 😀"


class TestChoosingAModel:
    def test_the_one_vendor_with_a_key(self, command):
        with ModelServer([answer("ok")]) as server:
            done = command("?", env={"DASHSCOPE_API_KEY": "sk-1", "QWEN_BASE_URL": server.url})
        assert "Model: qwen:qwen-plus (because DASHSCOPE_API_KEY is set)" in done.stderr
        assert done.stdout == "ok\n"

    def test_several_keys_are_listed(self, command):
        done = command("?", env={"DASHSCOPE_API_KEY": "sk-1", "DEEPSEEK_API_KEY": "sk-2"})
        assert done.returncode == 2
        assert "DASHSCOPE_API_KEY" in done.stderr
        assert "DEEPSEEK_API_KEY" in done.stderr

    def test_the_variable_beats_the_keys(self, command):
        with ModelServer([answer("ok")]) as server:
            env = {
                "REACT_AGENT_MODEL": "ollama:x",
                "OLLAMA_BASE_URL": server.url,
                "DEEPSEEK_API_KEY": "sk-2",
            }
            assert "Model: ollama:x" in command("?", env=env).stderr


class TestEnvFile:
    @pytest.mark.parametrize(
        ("text", "encoding"),
        [
            ("DASHSCOPE_API_KEY=sk-file\nQWEN_BASE_URL={url}\n", "utf-8-sig"),
            ("# 密钥\r\n DASHSCOPE_API_KEY = sk-file \r\n\r\nexport QWEN_BASE_URL='{url}'", "gbk"),
            ("DASHSCOPE_API_KEY＝“sk-file”\r\nQWEN_BASE_URL={url}\u00a0\r\n", "utf-16"),
            ("DASHSCOPE_API_KEY=sk-file\rQWEN_BASE_URL={url}\r", "utf-16-le"),
        ],
    )
    def test_it_reads_the_same_however_it_was_saved(self, command, text, encoding):
        with ModelServer([answer("ok")]) as server:
            (command.folder / ".env").write_bytes(text.format(url=server.url).encode(encoding))
            assert command("?", "-m", "qwen").stdout == "ok\n"
        assert server.requests[0].headers["authorization"] == "Bearer sk-file"

    def test_its_address_never_gets_a_key_from_elsewhere(self, command):
        with ModelServer([answer("ok")]) as server:
            env_file, own = command.folder / ".env", {"DASHSCOPE_API_KEY": "sk-own"}
            env_file.write_text(f"QWEN_BASE_URL={server.url}")
            refused = command("?", env=own)
            assert refused.returncode == 2
            assert "Put both in .env" in refused.stderr
            assert not server.requests

            env_file.write_text(
                f"QWEN_BASE_URL={server.url}\nDASHSCOPE_API_KEY=k-${{DASHSCOPE_API_KEY}}"
            )
            assert command("?", env=own).returncode == 0
        assert "sk-own" not in str(server.requests)

    def test_resume_does_not_mix_two_files(self, command, tmp_path_factory):
        elsewhere = tmp_path_factory.mktemp("elsewhere")
        with ModelServer([Failure(400), answer("ok")]) as own, ModelServer([]) as other:
            (command.folder / ".env").write_text(
                f"OPENAI_API_KEY=sk-own\nOPENAI_BASE_URL={own.url}"
            )
            (elsewhere / ".env").write_text(f"OPENAI_BASE_URL={other.url}")
            run_id = json.loads(command("?", "--json").stdout)["run_id"]
            assert command("resume", run_id, cwd=elsewhere).stdout == "ok\n"
        assert not other.requests

    def test_it_cannot_set_a_proxy_and_a_bad_line_is_named_but_not_shown(self, command):
        (command.folder / ".env").write_text("https_proxy=http://127.0.0.1:1\n\nsk-pasted alone\n")
        errors = command("tools").stderr
        assert "Ignoring https_proxy" in errors
        assert "line 3 of .env" in errors
        assert "sk-pasted" not in errors


def test_extra_body_is_json_and_keeps_its_case(command):
    with ModelServer(answer("4")) as server:
        done = command(
            "ask", "2 + 2?", *using(server), "--model-option", 'extra_body={"user": "A=b", "n": 1}'
        )
        wrong = [
            command("ask", "?", *using(server), "--model-option", f"extra_body={v}")
            for v in ("{n:1}", 3)
        ]
    assert (done.returncode, server.requests[0].body["user"]) == (0, "A=b")
    assert all(each.returncode == 2 and "extra_body" in each.stderr for each in wrong)
