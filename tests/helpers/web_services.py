"""Loopback stand-ins for Tavily, Bocha, Open-Meteo, Amap and Wikipedia, written from their docs.

with WebServices() as web:
    web.install(monkeypatch, TAVILY_API_KEY=KEY)   # or pass env=web.environment to a process
"""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "secret-key-0123456789"  # the only one that the stand-ins accept
TEMPERATURE, AMAP_TEMPERATURE = 2.4, "7"


def _place(name, admin1, country, code, population, latitude, longitude):
    place = {"name": name, "admin1": admin1, "country": country, "country_code": code}
    return place | {"population": population, "latitude": latitude, "longitude": longitude}


# By language, with the less likely namesakes first.
PLACES = {
    "zh": [
        _place("北京", "重庆市", "中国", "CN", None, 30.7, 108.7),
        _place("北京市", "北京市", "中国", "CN", 18_960_744, 39.9, 116.4),
        _place("上海", "上海市", "中国", "CN", 22_315_474, 31.2, 121.5),
        _place("杭州", "浙江", "中国", "CN", 9_236_032, 30.3, 120.2),
        _place("朝阳市", "辽宁", "中国", "CN", 410_005, 41.6, 120.5),
        _place("巴黎", "法兰西岛", "法国", "FR", 2_138_551, 48.9, 2.3),
        _place("东京", "东京都", "日本", "JP", 9_733_276, 35.7, 139.7),
    ],
    "en": [
        _place("Paris", "Texas", "United States", "US", 24_782, 33.7, -95.6),
        _place("Paris", "Île-de-France", "France", "FR", 2_138_551, 48.9, 2.3),
        _place("Beijing", "Beijing", "China", "CN", 18_960_744, 39.9, 116.4),
        _place("Bernal", "Buenos Aires", "Argentina", "AR", 130_000, -34.7, -58.3),
        _place("Bern", "Bern", "Switzerland", "CH", 121_631, 46.9, 7.4),
        _place("Portland", "Maine", "United States", "US", 66_881, 43.7, -70.3),
        _place("Portland", "Oregon", "United States", "US", 652_503, 45.5, -122.7),
    ],
}
DISTRICTS = {  # by adcode: name and province
    "110000": ("北京市", "北京"),
    "220104": ("朝阳区", "吉林"),
    "110105": ("朝阳区", "北京"),
    "231084": ("东京城镇", "黑龙江"),
    "330000": ("浙江省", "浙江"),
    "330100": ("杭州市", "浙江"),
}


@dataclass(frozen=True)
class Request:
    service: str
    path: str
    query: dict
    headers: dict  # names in lower case
    body: dict | None


@dataclass(frozen=True)
class Canned:
    """A reply: JSON data, or bytes as they are."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Endless:
    """Bytes on the wire: `start`, then `piece` again and again until the client hangs up."""

    piece: bytes
    pause: float = 0
    start: bytes = b"HTTP/1.1 200 OK\r\n\r\n"


class WebServices:
    """`.requests` lists what came in. A `Canned` or `Endless` in `.replies` replaces a service."""

    def __enter__(self):
        self.requests, self.replies = [], {}
        self.hung_up, self.stopping = threading.Event(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.web = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        """Every address, and no key."""
        urls = {f"{service.upper()}_BASE_URL": f"{self.url}/{service}" for service in _SERVICES}
        return urls | {"WIKIPEDIA_BASE_URL": self.url + "/wikipedia/{language}"}

    def install(self, monkeypatch, **more):
        for name, value in (self.environment | more).items():
            monkeypatch.setenv(name, value)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web, url = self.server.web, urlsplit(self.path)
        _, service, path = url.path.split("/", 2)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(service, f"/{path}", dict(parse_qsl(url.query)), headers, body)
        web.requests.append(request)
        reply = web.replies.get(service) or _SERVICES[service](request)
        if isinstance(reply, Endless):
            self._go_on(web, reply)
        else:
            with contextlib.suppress(OSError):
                self._send(reply if isinstance(reply, Canned) else Canned(reply))

    do_POST = do_GET

    def _send(self, reply):
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(content)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _go_on(self, web, reply):
        try:
            self.wfile.write(reply.start)
            while not web.stopping.wait(reply.pause):
                self.wfile.write(reply.piece)
        except OSError:
            web.hung_up.set()

    def log_message(self, *_):
        pass


_NOT_FOUND = Canned(b"Not found", 404)


def _pages(query, count):
    return [
        (f"Page {n}", f"https://example.com/{n}", f"About {query}.") for n in range(1, count + 1)
    ]


def _tavily(request):
    if request.path != "/search":
        return _NOT_FOUND
    keyless = request.headers.get("x-tavily-access-mode") == "keyless"
    if request.headers.get("authorization") != (None if keyless else f"Bearer {KEY}"):
        return Canned({"detail": {"error": "Unauthorized: missing or invalid API key."}}, 401)
    if len(request.body["query"]) > 400:
        return Canned({"detail": {"error": "Query is too long."}}, 400)
    pages = _pages(request.body["query"], request.body.get("max_results", 5))
    return {
        "results": [{"title": title, "url": url, "content": text} for title, url, text in pages]
    }


def _bocha(request):
    if request.path != "/v1/web-search":
        return _NOT_FOUND
    if request.headers.get("authorization") != f"Bearer {KEY}":
        return Canned({"code": 401, "msg": "Invalid API KEY"}, 401)
    pages = _pages(request.body["query"], request.body.get("count", 10))
    value = [
        {"name": name, "url": url, "snippet": "Short.", "summary": text}
        for name, url, text in pages
    ]
    return {"code": 200, "msg": None, "data": {"webPages": {"value": value}}}


def _open_meteo(request):
    return {"/v1/search": _geocode, "/v1/forecast": _forecast}.get(
        request.path, lambda _: _NOT_FOUND
    )(request.query)


def _geocode(query):
    """Two characters must match exactly, and more as a prefix. Empty fields are left out."""
    name = query["name"].lower()
    results = [
        {key: value for key, value in place.items() if value is not None}
        for place in PLACES.get(query.get("language", "en"), [])
        if place["name"].lower() == name
        or (len(name) > 2 and place["name"].lower().startswith(name))
    ]
    return {"results": results} if results else {"generationtime_ms": 0.1}


def _forecast(query):
    if "daily" in query and "timezone" not in query:
        return Canned({"error": True, "reason": "Timezone is required"}, 400)
    now = {"temperature_2m": TEMPERATURE, "apparent_temperature": -1.0, "relative_humidity_2m": 40}
    now |= {"weather_code": 0, "wind_speed_10m": 9.5}
    days = {
        "weather_code": [0, 3, 71],
        "temperature_2m_min": [-5, -4, -7],
        "temperature_2m_max": [4, 3, 0],
    }
    reply = {
        "current": {"time": "2026-01-05T14:00"}
        | {key: now[key] for key in query["current"].split(",")}
    }
    if "daily" in query:
        dates = ["2026-01-05", "2026-01-06", "2026-01-07"]
        reply["daily"] = {"time": dates} | {key: days[key] for key in query["daily"].split(",")}
    return reply


def _amap(request):
    query, ok = request.query, {"status": "1", "info": "OK", "infocode": "10000"}
    if query.get("key") != KEY:
        return {"status": "0", "info": "INVALID_USER_KEY", "infocode": "10001"}
    if request.path == "/v3/config/district":
        found = [(code, name) for code, (name, _) in DISTRICTS.items() if query["keywords"] in name]
        return ok | {"districts": [{"adcode": code, "name": name} for code, name in found]}
    if request.path != "/v3/weather/weatherInfo":
        return _NOT_FOUND
    if query["extensions"] == "all":
        cast = {"date": "2026-01-05", "dayweather": "多云", "daytemp": "8", "nighttemp": "-2"}
        return ok | {"forecasts": [{"casts": [cast]}]}
    city, province = DISTRICTS[query["city"]]
    live = {"province": province, "city": city, "weather": "晴", "temperature": AMAP_TEMPERATURE}
    live |= {
        "winddirection": "西北",
        "windpower": "≤3",
        "humidity": "30",
        "reporttime": "2026-01-05 14:00:00",
    }
    return ok | {"lives": [live]}


def _wikipedia(request):
    if not request.path.endswith("/w/api.php"):
        return _NOT_FOUND
    if not re.fullmatch(r"\S+/\S+ (\(.+\) )?\S+/\S+", request.headers.get("user-agent", "")):
        return Canned(b"Please set a user-agent.", 403)
    topic, ranks = request.query["gsrsearch"], range(int(request.query.get("gsrlimit", 10)), 0, -1)
    pages = [{"index": n, "title": f"{topic} {n}", "extract": f"Summary {n}."} for n in ranks]
    return {"batchcomplete": True, "query": {"pages": pages}}


_SERVICES = {
    "tavily": _tavily,
    "bocha": _bocha,
    "open_meteo": _open_meteo,
    "amap": _amap,
    "wikipedia": _wikipedia,
}
