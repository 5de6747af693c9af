"""What many tests share."""

import asyncio
import contextlib
import json
import os
import pty
import re
import secrets
import select
import socket
import subprocess
import sys
import time
from pathlib import Path

from react_agent import Agent, Model, events

ROOT = Path(__file__).parents[2]
EXECUTABLE = Path(sys.executable).with_name("react-agent")
DATA = ROOT / "tests" / "data"
MARK = "¦"  # what defuses a token or a label, in a prompt that does not hold it already


def action(tool, **args):
    arguments = json.dumps(args, ensure_ascii=False)
    return f"Thought: I need a tool.\nAction: {tool}\nAction Input: {arguments}"


def answer(text):
    return f"Thought: I can answer.\nFinal Answer: {text}"


def plan(name, **args):
    thoughts = {
        "plan": "Go on.",
        "criticism": "None.",
        "speak": "Working on it.",
        "reasoning": "It is next.",
    }
    reply = {
        "action": {"name": name, "args": args},
        "thoughts": thoughts,
        "observation": "So far so good.",
    }
    return json.dumps(reply, ensure_ascii=False)


def together(*calls, protocol="functions"):
    """One reply with several calls, each a name and its arguments, for a `FakeModel`."""
    if protocol == "functions":
        return {
            "tool_calls": [
                {"function": {"name": name, "arguments": json.dumps(args)}} for name, args in calls
            ]
        }
    if protocol == "json":
        actions = [{"name": name, "args": args} for name, args in calls]
        return json.dumps({"thoughts": {"plan": "All at once."}, "action": actions})
    actions = (f"Action: {name}\nAction Input: {json.dumps(args)}" for name, args in calls)
    return "\n".join(["Thought: All at once.", *actions])


def agent_on(server, *, model=None, **options):
    return Agent(Model("openai:m", base_url=server.url, **(model or {})), **options)


def using(server):
    """The command's options for a scripted server."""
    return "-m", "openai:m", "--base-url", server.url


def last(request):
    return latest(request.messages)


def latest(messages):
    """The content of the last message, without the date that comes before a question."""
    return undated(messages[-1]["content"])


def undated(content):
    if isinstance(content, str):
        return re.sub(r"^[(（]?(Today is|今天是) .*\n\n", "", content)
    return content and [
        part
        for part in content
        if part.get("text", "x") and undated(part.get("text", "x") + "\n\n")
    ]


def prompt(request):
    return "\n".join(message["content"] or "" for message in request.messages)


def of_kind(kind, stream):
    return [event for event in stream if isinstance(event, kind)]


def shown_answer(stream):
    """What a caller is left with, having shown each piece and obeyed each withdrawal."""
    text = ""
    for event in stream:
        if isinstance(event, events.AnswerText):
            text += event.text
        elif isinstance(event, events.AnswerWithdrawn):
            text = ""
    return text


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return holds


def spare_port():
    """For a server that cannot pick its own. The system gives no other program one below 32768."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Driver:
    """Calls an agent's methods in their sync or their async form."""

    def __init__(self, is_async):
        self.is_async = is_async

    def run(self, agent, *args, **options):
        return (
            asyncio.run(agent.arun(*args, **options))
            if self.is_async
            else agent.run(*args, **options)
        )

    def resume(self, agent, *args, **options):
        return (
            asyncio.run(agent.aresume(*args, **options))
            if self.is_async
            else agent.resume(*args, **options)
        )

    def decide(self, agent, *args, **options):
        return (
            asyncio.run(agent.adecide(*args, **options))
            if self.is_async
            else agent.decide(*args, **options)
        )

    def stream(self, agent, question, *, until=(), into=None):
        """The events as a list. The stream is abandoned at the first of the kind `until`."""
        seen = [] if into is None else into

        async def collect():
            async with contextlib.aclosing(agent.astream(question)) as stream:
                async for event in stream:
                    seen.append(event)
                    if isinstance(event, until):
                        break

        if self.is_async:
            asyncio.run(collect())
            return seen
        for event in agent.stream(question):
            seen.append(event)
            if isinstance(event, until):
                break
        return seen


class Command:
    """The real command, in a process and a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, stdin=b"", **options):
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin)
        assert b"Traceback" not in err, err.decode()
        return subprocess.CompletedProcess(args, process.returncode, out.decode(), err.decode())

    def start(self, *args, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.folder, "env": os.environ | (env or {})} | pipes | options
        return subprocess.Popen([EXECUTABLE, *map(str, args)], **options)

    @contextlib.contextmanager
    def on_terminal(self, *args, env=None):
        ours, theirs = pty.openpty()
        process = self.start(
            *args,
            env={"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {}),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            preexec_fn=lambda: os.login_tty(0),
        )
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            process.wait()
            os.close(ours)


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self._process = descriptor, process
        self.raw, self._seen = b"", 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self.raw.decode(errors="ignore"))

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def expect(self, text):
        while (found := self.text.find(text, self._seen)) < 0:
            assert self._read(), f"{text!r} never came: {self.text!r}"
        self._seen = found + len(text)

    def wait(self):
        while self._read():
            pass
        return self._process.wait(5)

    def _read(self):
        with contextlib.suppress(OSError):
            if select.select([self._descriptor], [], [], 30)[0] and (
                data := os.read(self._descriptor, 65536)
            ):
                self.raw += data
                return True
        return False
