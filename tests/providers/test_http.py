"""HTTP itself: the ways to frame a body, stale connections, and proxies."""

import base64
import contextlib
import json
import select
import socket
import socketserver
import ssl
import subprocess
import threading

import httpx
import pytest

from react_agent import Agent, Model
from react_agent.errors import AuthError, RequestError, UnavailableError
from tests.helpers.common import answer
from tests.helpers.model_server import ModelServer, delta

BODY = f"data: {json.dumps(delta(answer('4'), finish='stop'))}\n\n".encode()
OK = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
# Each response, and whether its connection can be used again.
WHOLE = [
    (OK + SIZED, True),
    (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200\r\n" + SIZED, True),
    (
        OK
        + CHUNKED
        + b"5;a=b\r\n%b\r\n%X \r\n%b\r\n0\r\nA: b\r\n\r\n" % (BODY[:5], len(BODY) - 5, BODY[5:]),
        True,
    ),
    (b"HTTP/1.1 200 OK\ncontent-length:%d\n\n%b" % (len(BODY), BODY), True),
    (OK + b"Connection: Close\r\n" + SIZED, False),
    (b"HTTP/1.0 200 OK\r\n" + SIZED, False),
    (OK + b"\r\n" + BODY, False),
]


@contextlib.contextmanager
def listening(handle):
    """Give each connection to a function, and then close it. Yields the port."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                handle(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def read_until(peer, end):
    data = b""
    while not data.endswith(end) and (more := peer.recv(65536)):
        data += more
    return data


def replying(response):
    return lambda peer: (read_until(peer, b"}"), peer.sendall(response))


def agent_at(url):
    return Agent(Model("openai:m", base_url=url, retries=0))


@pytest.mark.parametrize(("response", "keeps_alive"), WHOLE)
def test_a_connection_is_used_again_if_its_response_allows(response, keeps_alive):
    peers = []

    def serve(peer):
        peers.append(peer)
        while read_until(peer, b"}"):
            peer.sendall(response)
            if not keeps_alive:
                return

    with listening(serve) as port:
        agent = agent_at(f"http://127.0.0.1:{port}")
        assert agent.run("?").answer == agent.run("?").answer == "4"
        agent.model.close()
    assert len(peers) == (1 if keeps_alive else 2)


@pytest.mark.parametrize("response", [each for each, _ in WHOLE])
def test_each_framing_gives_the_answer(driver, response):
    with listening(replying(response)) as port:
        assert driver.run(agent_at(f"http://127.0.0.1:{port}"), "?").answer == "4"


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (b"", "disconnected"),
        (b"SSH-2.0\r\n\r\n", "illegal status line"),
        (OK + b"A: " + b"b" * 200_000, "too long"),
        (OK + SIZED[:-30], "closed"),
        (OK + CHUNKED + b"-5\r\n", "illegal chunk"),
        (OK + CHUNKED + b"2\r\ndata\r\n0\r\n\r\n", "malformed"),
    ],
    ids=range(6),
)
def test_a_broken_response_is_a_failure(driver, response, words):
    with listening(replying(response)) as port, pytest.raises(UnavailableError, match=words):
        driver.run(agent_at(f"http://127.0.0.1:{port}"), "?")


def test_a_refusal_is_heard_though_the_request_was_not_read():
    refusal = b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 15_000_000}}
    with (
        listening(lambda peer: (peer.recv(10), peer.sendall(refusal))) as port,
        pytest.raises(AuthError),
    ):
        agent_at(f"http://127.0.0.1:{port}").run([image])


def test_a_connection_that_the_server_has_closed_is_not_used_again():
    closed = threading.Semaphore(0)

    def once(peer):
        replying(OK + SIZED)(peer)
        peer.shutdown(socket.SHUT_RDWR)
        closed.release()

    with listening(once) as port:
        agent = agent_at(f"http://127.0.0.1:{port}")
        for _ in range(2):
            assert agent.run("?").answer == "4" and closed.acquire(timeout=20)


def test_a_connection_that_we_asked_to_close_is_not_used_again():
    with ModelServer([answer("4")] * 2) as server:
        agent = Agent(Model("openai:m", base_url=server.url, headers={"Connection": "Close"}))
        assert agent.run("?").answer == agent.run("?").answer == "4"
    assert server.connections == 2


@pytest.fixture(scope="module")
def certificate(tmp_path_factory, openssl):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    names = "subjectAltName=IP:127.0.0.1,DNS:model.invalid"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext {names}"
    subprocess.run(
        [*command.split(), "-keyout", path, "-out", path], check=True, capture_output=True
    )
    return path


@pytest.fixture
def tls(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context


def relay(peer, port):
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            source = select.select([peer, server], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (server if source is peer else peer).sendall(data)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5", "socks5h"])
def test_a_tunnel_through_a_proxy(driver, tls, monkeypatch, scheme):
    heard = []

    def proxy(peer):
        with tls.wrap_socket(peer, server_side=True) if scheme == "https" else peer as client:
            socks = [b"\5\2", b"\1\0", b"\5\0\0\1\0\0\0\0\0\0"]
            for reply in socks if "socks" in scheme else [b"HTTP/1.0 200 Connected\r\n\r\n"]:
                heard.append(client.recv(4096))
                client.sendall(reply)
            relay(client, server.port)

    with ModelServer([answer("4")] * 2, tls=tls) as server, listening(proxy) as port:
        monkeypatch.setenv("https_proxy", f"{scheme}://me:p%40ss@127.0.0.1:{port}")
        # Only the proxy, which is our own server, is ever given this name.
        assert driver.run(agent_at("https://model.invalid/v1"), "?").answer == "4"
    if "socks" in scheme:
        assert heard == [b"\5\1\2", b"\1\2me\4p@ss", b"\5\1\0\3\x0dmodel.invalid\1\xbb"]
    else:
        assert (
            heard[0].startswith(b"CONNECT model.invalid:443 ")
            and base64.b64encode(b"me:p@ss") in heard[0]
        )
    [request] = server.requests
    assert (request.path, request.headers["host"]) == ("/v1/chat/completions", "model.invalid")
    assert "proxy-authorization" not in request.headers


@pytest.mark.parametrize(
    ("scheme", "reply", "words"),
    [
        ("http", b"HTTP/1.1 502 No\r\n\r\n", "HTTP 502"),
        ("socks5", b"", "hung up"),
    ],
)
def test_a_proxy_that_refuses(driver, monkeypatch, scheme, reply, words):
    with listening(lambda peer: (peer.recv(4096), peer.sendall(reply))) as port:
        monkeypatch.setenv("https_proxy", f"{scheme}://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(UnavailableError, match=f"cannot be reached.*{words}"):
            driver.run(agent_at("https://model.invalid/v1"), "?")


@pytest.mark.parametrize(
    ("scheme", "proxy_scheme", "reply"),
    [
        ("https", "http", b"HTTP/1.1 407 Who\r\n\r\n"),
        ("http", "http", b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"),
        ("https", "socks5", b"\5\xff"),
    ],
)
def test_a_proxys_login_is_named_at_once(driver, monkeypatch, scheme, proxy_scheme, reply):
    heard = []
    with listening(lambda peer: (heard.append(peer.recv(65536)), peer.sendall(reply))) as port:
        monkeypatch.setenv(f"{scheme}_proxy", f"{proxy_scheme}://me:hunter2@127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        # Only the proxy, which is our own server, is ever given this name.
        agent = Agent(Model("openai:m", base_url=f"{scheme}://model.invalid/v1"))
        with pytest.raises(RequestError, match=r"proxy's login.*HTTPS_PROXY") as caught:
            driver.run(agent, "?")
    assert len(heard) == 1 and "hunter2" not in str(caught.value)


def test_a_connection_with_tls_is_used_again(tls):
    with ModelServer([answer("4")] * 2, tls=tls) as server:
        agent = agent_at(server.url)
        assert agent.run("?").answer == agent.run("?").answer == "4"
    assert server.connections == 1


def test_mutual_tls_with_the_users_client(driver, tls, certificate):
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(certificate)
    ours = ssl.create_default_context(cafile=certificate)
    ours.load_cert_chain(certificate)
    with (
        ModelServer(answer("4"), tls=tls) as server,
        httpx.Client(verify=ours, trust_env=False) as client,
    ):
        with pytest.raises(UnavailableError):
            driver.run(agent_at(server.url), "?")
        model = Model("openai:m", base_url=server.url, http_client=client)
        assert driver.run(Agent(model), "?").answer == "4"


def test_a_silent_socks_proxy_is_not_waited_for(driver, monkeypatch):
    with listening(lambda peer: read_until(peer, b"never sent")) as port:
        monkeypatch.setenv("https_proxy", f"socks5://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        # Only the proxy, which is our own server, is ever given this name.
        model = Model("openai:m", base_url="https://model.invalid/v1", timeout=0.3, retries=0)
        with pytest.raises(UnavailableError, match="sent nothing"):
            driver.run(Agent(model), "?")
