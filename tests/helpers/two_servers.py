"""Sessions that go from one `serve` process to another at each turn, until one is killed."""

import contextlib
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.helpers.common import Command, action, answer, eventually, latest, using
from tests.helpers.model_server import ModelServer
from tests.helpers.serving import serve_command

TOOL = '''
import os
from pathlib import Path

def send(name: str) -> str:
    """Send a message."""
    with (Path(__file__).parent / "sent").open("a") as file:
        print(name, file=file)
    if name == os.environ.get("DIES_AT"):
        os.kill(os.getpid(), 9)
    return "Sent."
'''


def script(body):
    """It sends the turn's name, and then answers with the names of all the turns that it sees."""
    names = re.findall(r"Do (s\d+-\d+)\.", str(body["messages"]))
    if latest(body["messages"]).startswith("Observation"):
        return answer(" ".join(names))
    return action("send", name=names[-1])


class TwoServers(contextlib.ExitStack):
    """Each has a folder of its own. The first kills itself in the call of the turn `dies_at`."""

    def __init__(self, folder, store, dies_at=""):
        super().__init__()
        self._folder = folder
        self._store = store
        self._dies_at = dies_at

    def __enter__(self):
        (self._folder / "own.py").write_text(TOOL)
        self.model = self.enter_context(ModelServer(script, chunk_size=1000))
        self.first = self.start("first", DIES_AT=self._dies_at)
        self.second = self.start("second")
        return self

    def start(self, name, **variables):
        """A process, and a client of it."""
        (self._folder / name).mkdir()
        options = "-t", self._folder / "own.py", *using(self.model)
        env = variables | {"REACT_AGENT_STORE": self._store}
        return self.enter_context(serve_command(Command(self._folder / name), *options, env=env))

    def take_turn(self, sessions, turn, at_once=8):
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda session: self._ask(session, turn), range(sessions)))

    def check(self, sessions, turns):
        """Assert that no turn was lost or crossed. Gives how many calls the kill cut short."""
        sent = Counter((self._folder / "sent").read_text().split())
        cut_short = 0
        for session in range(sessions):
            names = [f"s{session}-{turn}" for turn in range(turns)]
            runs = self.second[1].get(f"/sessions/s{session}").json()["runs"]
            assert [run["answer"].split() for run in runs] == [names[: n + 1] for n in range(turns)]
            for name, run in zip(names, runs, strict=True):
                [step] = run["steps"]
                is_in_doubt = step["outcome"] == "interrupted"
                assert sent[name] in ((0, 1) if is_in_doubt else (1,)), name
                cut_short += is_in_doubt
        return cut_short

    def _ask(self, session, turn):
        body = {"query": f"Do s{session}-{turn}.", "session": f"s{session}"}
        _, client = self.second if (session + turn) % 2 else self.first
        try:
            client.post("/chat/agent_chat", json=body).raise_for_status()
        except httpx.TransportError:
            self._recover(body)

    def _recover(self, body):
        """Do as a caller should whose server has died: resume the turn if it had begun."""
        _, client = self.second
        runs = client.get(f"/sessions/{body['session']}").json().get("runs")
        if runs and runs[-1]["query"] == body["query"]:
            path = f"/runs/{runs[-1]['run_id']}"
            assert eventually(lambda: client.get(path).json()["status"] != "running")
            client.post(f"{path}/resume").raise_for_status()
        else:
            client.post("/chat/agent_chat", json=body).raise_for_status()
