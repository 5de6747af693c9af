import subprocess

from tests.helpers.common import action, answer, last, prompt, using
from tests.helpers.model_server import Failure, ModelServer, Reply


def test_each_turn_sees_the_ones_before(command):
    script = [action("calculator", expression="6*7"), answer("42"), Failure(400), answer("43")]
    with ModelServer(script) as server:
        done = command(*using(server), "chat", stdin="6*7?\n\nfails\nplus one?\nexit\nnever asked\n")
    assert (done.stdout, done.returncode, len(server.requests)) == ("42\n43\n", 1, 4)
    assert server.requests[3].messages[:4] == server.requests[1].messages
    assert "fails" not in prompt(server.requests[3])


def test_a_conversation_is_continued_with_no_options(command):
    with ModelServer([answer("Noted."), answer("Other."), answer("Ada."), answer("Still Ada.")]) as server:
        name = command("chat", *using(server), stdin="I am Ada\n").stderr.split()[-1]
        command("chat", *using(server), stdin="I am Bob\n")
        assert command("chat", name, stdin="Who am I?\n").stdout == "Ada.\n"
        assert command("chat", "--continue", stdin="Sure?\n").stdout == "Still Ada.\n"
    sent = prompt(server.requests[3])
    assert "I am Ada" in sent and "Who am I?" in sent and "Bob" not in sent


def test_an_unknown_conversation(command):
    done = command("chat", "abc")
    assert done.returncode == 2 and "No conversation" in done.stderr


def test_on_a_terminal(command):
    script = [Reply(answer("Half"), fault="stall"), answer("First."), answer("Second.")]
    with ModelServer(script) as server, command.on_terminal("chat", *using(server)) as terminal:
        terminal.expect(">")
        terminal.type("slow\r")
        assert server.wait_for_request()
        terminal.type("\x03")
        terminal.expect("Stopped.")
        assert server.wait_for_hangup()

        terminal.expect(">")
        terminal.type("你坏\x7f吗\x1b[D好\r")  # backspace, and the left arrow
        terminal.expect("First.\r\n")
        terminal.expect(">")
        terminal.type("\x1b[A")  # the up arrow
        terminal.expect("你好吗")
        terminal.type("\r")
        terminal.expect("Second.\r\n")
        terminal.expect(">")
        terminal.type("exit\r")
        assert terminal.wait() == 0
    assert last(server.requests[1]) == "Question: slow\n\nQuestion: 你好吗"  # it knows that it was asked
    assert last(server.requests[2]) == "Question: 你好吗"


def test_sigterm_ends_the_chat(command):
    with ModelServer([Reply("", fault="stall")]) as server:
        process = command.start("chat", *using(server), stdin=subprocess.PIPE)
        process.stdin.write(b"one\ntwo\n")
        process.stdin.flush()
        assert server.wait_for_request(timeout=30)
        process.terminate()
        process.communicate()
    assert (process.returncode, len(server.requests)) == (130, 1)
