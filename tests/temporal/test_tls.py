"""TLS and the API key, through a proxy on loopback, since the development server has neither."""

import asyncio
import contextlib
import ssl
import subprocess
import threading

import hpack

from react_agent import Agent
from react_agent.temporal import Cluster
from react_agent.testing import FakeModel
from tests.helpers.batches import column, echo, questions
from tests.helpers.cluster import serving

PREFACE, HEADERS = 24, 1  # of HTTP/2: its length, and a type of frame


def make_certificates(folder):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    make += " -keyout {0}.key -out {0}.pem -subj /CN={0}"
    signed = " -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    signed += " -addext subjectAltName=DNS:{0}.test"
    for name in ("ca", "server", "client"):
        line = (make + signed * (name != "ca")).format(name)
        subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)


@contextlib.contextmanager
def front(folder, port, seen):
    """Demands a client's certificate, and adds each authorization header to `seen`."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    tls.load_cert_chain(folder / "server.pem", folder / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.set_alpn_protocols(["h2"])

    async def inward(reader, writer):
        decoder = hpack.Decoder()
        writer.write(await reader.readexactly(PREFACE))
        while True:
            head = await reader.readexactly(9)
            body = await reader.readexactly(int.from_bytes(head[:3]))
            if head[3] == HEADERS:
                seen.add(dict(decoder.decode(body)).get("authorization"))
            writer.write(head + body)

    async def outward(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)

    async def relay(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", port)
        hangups = contextlib.suppress(OSError, EOFError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.closing(back_writer), hangups:
            await asyncio.gather(inward(reader, back_writer), outward(back_reader, writer))

    with asyncio.Runner() as runner:
        listener = runner.run(asyncio.start_server(relay, "127.0.0.1", 0, ssl=tls))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            listener.close()


def test_mutual_tls_an_api_key_and_a_namespace(command, temporal_server, openssl):
    folder, seen = command.folder, set()
    make_certificates(folder)
    questions(folder, "a")
    with (
        temporal_server(folder, "--namespace", "work") as server,
        front(folder, server.port, seen) as address,
        serving(Agent(FakeModel(echo)), Cluster(server.address, namespace="work")),
    ):

        def batch(*options):
            settings = {"TEMPORAL_API_KEY": "secret-key", "TEMPORAL_NAMESPACE": "work"}
            return command(
                "batch", "in.txt", "-o", "out.csv", "--temporal", address, *options, env=settings
            )

        trust = "--tls-ca", "ca.pem", "--tls-server-name", "server.test"
        own = "--tls-cert", "client.pem", "--tls-key", "client.key"
        for lacking in (["--no-tls"], own, trust):
            done = batch(*lacking)
            assert (
                done.returncode == 1
                and "Temporal" in done.stderr
                and "secret-key" not in done.stderr
            )
        assert not seen
        assert batch(*trust, *own).returncode == 0
    assert column(folder / "out.csv", "answer") == ["re a"]
    assert seen == {"Bearer secret-key"}
