"""A real Temporal server, and workers on it, for tests and benchmarks."""

import asyncio
import contextlib
import shutil
import subprocess
import threading

from temporalio.client import Client

from react_agent.temporal import Worker
from tests.helpers.common import eventually, spare_port

PROGRAM = shutil.which("temporal")


class TemporalServer:
    """`temporal server start-dev` on loopback. Its database is a file, which survives a kill."""

    def __init__(self, folder, *options):
        self.port = spare_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = folder
        self._log = folder / "temporal.log"
        self._command = [
            *(
                PROGRAM,
                "server",
                "start-dev",
                "--headless",
                "--ip",
                "127.0.0.1",
                "--port",
                str(self.port),
            ),
            *("--db-filename", folder / "temporal.db", *options),
        ]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        if not eventually(lambda: f":{self.port}\n" in self._log.read_text(), 60):
            self.kill()
            raise RuntimeError(self._log.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, run_id, question, namespace="default"):
        """What `await question(handle)` gives, for a workflow's handle."""

        async def ask():
            client = await Client.connect(self.address, namespace=namespace)
            return await question(client.get_workflow_handle(run_id))

        return asyncio.run(ask())

    def history(self, run_id):
        return self.ask(run_id, lambda handle: handle.fetch_history())


@contextlib.contextmanager
def serving(agent, cluster, **options):
    """A worker in this process."""
    stop = threading.Event()

    async def serve():
        task = asyncio.create_task(Worker(agent, cluster, **{"grace": 0} | options).arun())
        await asyncio.to_thread(stop.wait)
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def running(command, *arguments, **options):
    """The command, in the background. What it says goes to the file `log`."""
    with (command.folder / "log").open("a") as log:
        process = command.start(*arguments, stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
