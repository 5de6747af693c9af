"""Two servers on one PostgreSQL with one killed, and what a step costs there beside SQLite.

It needs Linux, and PostgreSQL's `initdb` on PATH.
Usage: python -m benchmarks.servers [--sessions 200] [--turns 8]
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from benchmarks.tables import table
from react_agent import Agent
from react_agent.testing import FakeModel
from tests.helpers.postgres import OUR_CONNECTIONS, PostgresServer, query
from tests.helpers.two_servers import TwoServers, script

STEPS_IN_A_TURN = 2
TIMED_SESSIONS = 15


def memory(process_id: int) -> str:
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return f"{int(found[1]) / 1000:.0f} MB" if found else "killed"


def with_a_kill(folder: Path, url: str, sessions: int, turns: int) -> str:
    middle = turns // 2
    # The first server takes a turn if it and its session are both odd, or both even.
    victim = sessions // 4 * 2 + middle % 2
    rows = []
    with TwoServers(folder, url, dies_at=f"s{victim}-{middle}") as servers:
        servers.model.requests = deque(maxlen=1)
        for turn in range(turns):
            servers.take_turn(sessions, turn)
            [[connections]] = query(url, f"SELECT count(*) {OUR_CONNECTIONS}")
            sizes = [memory(process.pid) for process, _ in (servers.first, servers.second)]
            rows.append([str(turn + 1), *sizes, str(connections)])
        cut_short = servers.check(sessions, turns)
    title = (
        f"{sessions} sessions: no turn was lost or crossed, no call ran twice, "
        f"and the kill cut {cut_short} short"
    )
    return table(title, ["After turn", "First server", "Second server", "Connections"], rows)


def step_costs(where: str, askers: list[Callable[[str, str], object]], turns: int) -> list[str]:
    """The two databases take their turns by turns, so that both meet the same noise."""
    times: list[list[float]] = [[], []]
    for turn in range(turns):
        for session in range(TIMED_SESSIONS):
            for ask, taken in zip(askers, times, strict=True):
                start = time.perf_counter()
                ask(f"Do s{session}-{turn}.", f"s{session}")
                taken.append(1000 * (time.perf_counter() - start) / STEPS_IN_A_TURN)
    sqlite, postgres = map(statistics.median, times)
    return [where, f"{sqlite:.1f} ms", f"{postgres:.1f} ms", f"{postgres / sqlite:.2f}"]


def through_serve(folder: Path, url: str, turns: int) -> list[str]:
    def asker(servers: TwoServers) -> Callable[[str, str], object]:
        _, client = servers.second
        return lambda question, session: client.post(
            "/chat/agent_chat", json={"query": question, "session": session}
        ).raise_for_status()

    with (
        TwoServers(Path(tempfile.mkdtemp(dir=folder)), str(folder / "served.db")) as on_sqlite,
        TwoServers(Path(tempfile.mkdtemp(dir=folder)), url) as on_postgres,
    ):
        return step_costs("Through `serve`", [asker(on_sqlite), asker(on_postgres)], turns)


def in_python(folder: Path, url: str, turns: int) -> list[str]:
    def send(name: str) -> str:
        """Send a message."""
        return "Sent."

    def asker(store: str) -> Callable[[str, str], object]:
        model = FakeModel(lambda messages: script({"messages": messages}), chunk_size=1000)
        agent = Agent(model, tools=[send], store=store)
        return lambda question, session: agent.run(question, session=session)

    return step_costs("In Python, with no HTTP", [asker(str(folder / "own.db")), asker(url)], turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--turns", type=int, default=8)
    given = parser.parse_args()
    if not shutil.which("initdb"):
        sys.exit("Put PostgreSQL's programs on PATH. Debian has them in /usr/lib/postgresql/*/bin.")
    with PostgresServer(durable=True) as postgres, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(with_a_kill(folder, postgres.new_database(), given.sessions, given.turns))
        rows = [
            measure(folder, postgres.new_database(), given.turns)
            for measure in (through_serve, in_python)
        ]
    print(table("A step (median)", ["Asked", "SQLite", "PostgreSQL", "Ratio"], rows))


if __name__ == "__main__":
    main()
