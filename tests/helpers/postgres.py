"""A real PostgreSQL server, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.helpers.common import eventually, spare_port

PASSWORD = "hunter2-of-the-db"


class PostgresServer:
    """It listens on loopback, and asks for a password. Unless `durable`, it skips fsync."""

    def __init__(self, *, durable=False):
        self.port = spare_port()
        self._durable = durable
        self._numbers = itertools.count()
        self._programs = Path(shutil.which("initdb")).resolve().parent
        # It refuses to run as root, and another user cannot reach pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        options = "-D data -U app -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        assert self._launch("initdb", *options.split()).wait() == 0, self._log()
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        self._process = self._launch("postgres", *options.split(), "-c", f"fsync={self._durable}")
        assert eventually(self._is_ready, 60), self._log()

    def crash(self):
        """Stop at once, with no checkpoint."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def url(self, database="postgres"):
        return f"postgresql://app:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """Its address."""
        name = f"agent_{next(self._numbers)}"
        query(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _launch(self, program, *arguments):
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self._folder,
                user=self._user,
                stdout=log,
                stderr=log,
            )

    def _is_ready(self):
        try:
            return query(self.url(), "SELECT 1")
        except psycopg.OperationalError:
            return False

    def _log(self):
        return (self._folder / "log").read_text()


def query(url, statement):
    with psycopg.connect(url, autocommit=True, client_encoding="UTF8") as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


OUR_CONNECTIONS = (
    "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'react-agent'"
)


def cut_connections(url):
    """End the journal's connections to this database, as a failure of the network would."""
    query(url, f"SELECT pg_terminate_backend(pid, 20000) {OUR_CONNECTIONS}")
