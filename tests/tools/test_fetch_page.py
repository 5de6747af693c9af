"""Every connection goes to a server of the test's own, and every name to a fake resolver."""

import gzip
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from react_agent import ToolError
from react_agent.tools import fetch_page
from tests.helpers.documents import run_tool, write_pdf

ARTICLE = "朱镕说，差旅费用须在十五个工作日内报销，逾期不予受理。" * 12
PAGE = f"<html><head>{{}}<title>通知</title></head><body><nav>首页</nav><article><p>{ARTICLE}"
HTML = {"Content-Type": "text/html"}


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.hosts, self.names = {}, [], {"site.test": ["127.0.0.1"]}
        self.url = f"http://site.test:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hosts.append(self.headers["Host"])
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def site(monkeypatch):
    connect = socket.socket.connect

    def resolve(host, port, *args, **options):
        return [
            (socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, port))
            for each in site.names.get(host, [host])
        ]

    def connect_to_the_site_only(self, address):
        assert address == site.server_address
        return connect(self, address)

    with Site() as site:
        monkeypatch.setenv("FETCH_PAGE_ALLOWED_HOSTS", "other.test, site.test")
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setattr(socket.socket, "connect", connect_to_the_site_only)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (HTML, PAGE.format("").encode()),
        (HTML, PAGE.format("").encode("gbk")),
        (HTML, PAGE.format('<meta charset="gb2312">').encode("gbk")),
        (
            {"Content-Type": "text/html; charset=gbk"},
            PAGE.format('<meta charset="utf-8">').encode("gbk"),
        ),
        (HTML | {"Content-Encoding": "gzip"}, gzip.compress(PAGE.format("").encode("utf-16"))),
    ],
    ids=["utf-8", "gbk", "meta", "header", "packed"],
)
def test_the_main_text_in_any_charset(site, headers, body):
    site.pages["/"] = 200, headers, body
    assert fetch_page(site.url) == f"通知\n\n{ARTICLE}"


def test_a_broken_character_spoils_no_other_and_a_scrap_is_read(site):
    site.pages["/"] = 200, {"Content-Type": "text/html; charset=utf-8"}, "系统维护".encode()[:-1]
    assert fetch_page(site.url) == "系统维\ufffd"


def test_the_source_is_where_the_redirects_ended(site, tmp_path):
    write_pdf(tmp_path / "a.pdf", ["报销"])
    site.pages = {
        "/": (302, {"Location": "/a"}, b""),
        "/a": (200, {}, (tmp_path / "a.pdf").read_bytes()),
    }
    [source] = run_tool(tmp_path, "fetch_page", url=site.url).sources
    assert (source.url, source.page, source.text) == (f"{site.url}/a", 1, "[page 1]\n报销")
    assert set(site.hosts) == {f"site.test:{site.server_port}"}


def test_a_long_page_comes_in_pages(site):
    site.pages["/"] = 200, {"Content-Type": "text/plain"}, b"line\n" * 5000 + b"end"
    offset = int(fetch_page(site.url).rpartition("=")[2][:-2])
    assert fetch_page(site.url, offset) == ("line\n" * 5000 + "end")[offset:]


@pytest.mark.parametrize(
    "addresses",
    [
        *(
            ["127.0.0.1"],
            ["10.1.2.3"],
            ["169.254.0.7"],
            ["100.64.0.1"],
            ["0.0.0.0"],
            ["224.0.0.1"],
            ["::1"],
        ),
        *(["fd00::1"], ["fec0::1"], ["::ffff:127.0.0.1"], ["64:ff9b::a01:203"], ["2002:7f00:1::"]),
        ["93.184.216.34", "127.0.0.1"],
    ],
    ids=str,
)
def test_a_name_that_leads_inwards_is_refused_after_a_redirect_too(site, addresses):
    site.names["inner.test"], inner = addresses, f"http://inner.test:{site.server_port}/"
    site.pages["/"] = 302, {"Location": inner}, b""
    for url in (inner, site.url):
        with pytest.raises(
            ToolError, match=r"inner\.test is not a public address.*FETCH_PAGE_ALLOWED_HOSTS"
        ):
            fetch_page(url)
    assert len(site.hosts) == 1


def test_a_name_is_looked_up_once_so_it_cannot_change_after_the_check(site, monkeypatch):
    answers, tried = iter(["93.184.216.34", "127.0.0.1"]), []

    def refuse(self, address):
        tried.append(address[0])
        raise ConnectionRefusedError

    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, port, *_: [(2, 1, 6, "", (next(answers), port))]
    )
    monkeypatch.setattr(socket.socket, "connect", refuse)
    with pytest.raises(ToolError, match="could not be reached"):
        fetch_page(f"http://changing.test:{site.server_port}/")
    assert tried == ["93.184.216.34"]


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ((404, {}, b""), "HTTP 404"),
        ((302, {"Location": "/"}, b""), "redirects more than 10"),
        ((302, {"Location": "file:///a.txt"}, b""), "Only an http"),
        ((302, {"Location": "http://site.test:65536/"}, b""), "Only an http"),
        ((200, HTML | {"Content-Encoding": "gzip"}, b"not packed"), "malformed"),
        (
            (200, HTML | {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"x"))),
            "only gzip was asked for",
        ),
        ((200, {"Content-Type": "image/png"}, b"x"), "not text, but image/png"),
        ((200, HTML, b"<html><body><script>draw()</script></body></html>"), "JavaScript"),
        (
            (200, HTML | {"Content-Encoding": "gzip"}, gzip.compress(bytes(6 << 20))),
            "limit of 5 MB",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_explained(site, page, why):
    site.pages["/"] = page
    with pytest.raises(ToolError, match=why):
        fetch_page(site.url)


def test_the_first_page_of_a_process_prints_no_warning(site, monkeypatch):
    site.pages["/"] = 200, HTML, PAGE.format("").encode()
    monkeypatch.setenv("FETCH_PAGE_ALLOWED_HOSTS", address := f"127.0.0.1:{site.server_port}")
    program = f"from react_agent.tools import fetch_page; print(fetch_page('http://{address}/'))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"通知\n\n{ARTICLE}\n", "")


def serve(site, path, body, head=""):
    site.pages[path] = 200, HTML, f"<html><head>{head}</head><body>{body}</body></html>".encode()


def test_a_link_in_the_text_can_be_followed_and_the_source_stays_readable(site, tmp_path):
    links = (
        '见<a href="%E8%A7%84%E5%AE%9A (1).html#two"><b>规定</b></a>、'
        '<a href="规定 (1).html">同上</a>、'
        '<a href="#top">顶部</a>、<a href="javascript:go()">打印</a>、<a href="http://[">坏</a>。'
    )
    site.pages["/old"] = 302, {"Location": "/new/page"}, b""
    serve(site, "/new/page", f"<article><p>{ARTICLE}{links}</p></article>")
    serve(site, "/new/%E8%A7%84%E5%AE%9A%20(1).html", "<p>十五天</p>")
    address = f"<{site.url}/new/规定%20(1).html>"
    assert fetch_page(f"{site.url}/old") == f"{ARTICLE}见规定 {address}、同上、顶部、打印、坏。"
    assert fetch_page(address) == "十五天"
    [source] = run_tool(tmp_path, "fetch_page", url=f"{site.url}/old").sources
    assert source.text == f"{ARTICLE}见规定、同上、顶部、打印、坏。"


@pytest.mark.parametrize("introduction", ["", f"<p>{ARTICLE}</p>"], ids=["bare", "introduced"])
@pytest.mark.parametrize(
    ("outer", "row"),
    [
        ("ul", "<li>{}<span>1月2日</span></li>"),
        ("table", "<tr><td>{}</td><td>1月2日</td></tr>"),
        ("div", "<div>{}</div>"),
    ],
)
def test_a_list_of_links_keeps_each_address_once(site, introduction, outer, row):
    rows = "".join(row.format(f'<a href="{n}.html">第{n}号通知</a>') for n in range(40))
    body = f'<main>{introduction}<{outer}>{rows}</{outer}><a href="?p=2">下一页</a></main>'
    serve(site, "/", body, head='<base href="/notices/">')
    text = fetch_page(site.url)
    for n in range(40):
        [line] = [line for line in text.splitlines() if f"<{site.url}/notices/{n}.html>" in line]
        assert f"第{n}号通知" in line
    assert f"下一页 <{site.url}/notices/?p=2>" in text


def test_the_links_of_menus_are_given_only_on_request(site):
    menu = '<nav><a href="/about">关于</a><a href="/shop"><img alt="商店"></a></nav>'
    serve(site, "/", f"{menu}<article><p>{ARTICLE}</p></article>")
    note = f"[Other links, such as menus: 2. Read them with offset={len(ARTICLE)}.]"
    assert fetch_page(site.url) == f"{ARTICLE}\n{note}"
    listed = f"Links:\n关于 <{site.url}/about>\n商店 <{site.url}/shop>"
    assert fetch_page(site.url, len(ARTICLE)) == listed
