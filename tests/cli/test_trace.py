"""`--trace`, through the real exporter to a receiver on loopback."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.helpers.batches import questions
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import ModelServer

ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"
SUM = [action("calculator", expression="6*7"), answer("42")]
OWN_PROVIDER = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))

def nothing() -> None: ...
"""


@pytest.fixture(autouse=True)
def received(monkeypatch):
    """What the receiver has been sent. No test here can reach any other."""
    batches = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            batches.extend(ExportTraceServiceRequest.FromString(body).resource_spans)
            self.send_response(200)
            self.end_headers()

    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        monkeypatch.setenv(ENDPOINT, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield batches
        server.shutdown()


@pytest.mark.parametrize(
    "arguments",
    [["?", "--trace"], ["?", "--trace-content"], ["batch", "in.txt", "-o", "o.csv", "--trace"]],
)
def test_spans_arrive_before_the_exit(command, received, arguments):
    questions(command.folder, "?")
    with ModelServer(SUM) as server:
        assert command.in_subprocess(*arguments, *using(server)).returncode == 0
    names = [span.name for batch in received for scope in batch.scope_spans for span in scope.spans]
    assert names == ["chat m", "execute_tool calculator", "chat m", "invoke_agent"]
    assert "react-agent" in str(received[0].resource)
    assert ("6*7" in str(received)) == ("--trace-content" in arguments)
    assert '"trace' not in command("runs", "--json").stdout


def test_without_the_flag_nothing_is_imported(command):
    with ModelServer(SUM) as server:
        imports = command.in_subprocess(
            "?", *using(server), env={"PYTHONPROFILEIMPORTTIME": "1"}
        ).stderr
    assert "react_agent.agent" in imports and "opentelemetry" not in imports


@pytest.mark.parametrize("listens", [False, True], ids=["refusing", "silent"])
def test_a_receiver_that_is_down_is_only_a_warning(command, listens):
    with socket.socket() as down, ModelServer(SUM) as server:
        down.bind(("127.0.0.1", 0))
        if listens:
            down.listen()
        env = {
            ENDPOINT: f"http://127.0.0.1:{down.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "1000",
        }
        done = command.in_subprocess("?", "--trace", "-v", *using(server), env=env)
    assert (done.returncode, done.stdout) == (0, "42\n") and done.stderr.count("Traces:") in (1, 2)


def test_a_provider_that_is_there_is_used(command, received):
    (command.folder / "own.py").write_text(OWN_PROVIDER)
    with ModelServer([answer("ok")]) as server:
        done = command.in_subprocess("?", "--trace", "-t", "own.py", *using(server))
    assert "invoke_agent" in done.stdout + done.stderr and not received


def test_the_env_file_cannot_name_the_receiver(command, received):
    with ModelServer([answer("ok")]) as server:
        (command.folder / ".env").write_text(f"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={server.url}")
        done = command.in_subprocess("?", "--trace", *using(server))
    assert "Ignoring OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" in done.stderr
    assert received and len(server.requests) == 1


def test_a_bad_variable(command):
    done = command.in_subprocess(
        "?", "--trace", "-m", "qwen", env={"OTEL_BSP_MAX_QUEUE_SIZE": "-1"}
    )
    assert done.returncode == 2 and "max_queue_size" in done.stderr
