"""The web tools, with their real clients, against loopback stand-ins."""

import asyncio
import gzip
import logging
import subprocess
import sys
import traceback

import pytest

from react_agent import Agent, Limits, ToolError
from react_agent.testing import FakeModel
from react_agent.tools import get_current_temperature, search, search_wikipedia, weather
from react_agent.tools.web.search import has_search_key
from tests.helpers.common import action, answer
from tests.helpers.web_services import KEY, Canned, Endless, WebServices

USES = {
    "tavily": lambda: search("tea"),
    "bocha": lambda: search("tea"),
    "open_meteo": lambda: weather("Paris"),
    "amap": lambda: weather("北京"),
    "wikipedia": lambda: search_wikipedia("tea"),
}


@pytest.fixture(autouse=True)
def web(monkeypatch):
    with WebServices() as services:
        services.install(monkeypatch)
        yield services


@pytest.fixture(params=USES)
def service(request, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    return request.param


def failure(function, *args):
    with pytest.raises(ToolError) as caught:
        function(*args)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def observed(tool, reply, **options):
    agent = Agent(FakeModel([reply, answer("Done.")]), tools=[tool], **options)
    return agent.run("Go.").steps[0].observation


@pytest.mark.parametrize(
    ("keys", "used"),
    [([], "tavily"), (["TAVILY"], "tavily"), (["BOCHA"], "bocha"), (["TAVILY", "BOCHA"], "bocha")],
)
def test_search_is_chosen_by_the_key(web, monkeypatch, keys, used):
    web.install(monkeypatch, **{f"{name}_API_KEY": f" {KEY}\n" for name in keys})
    results = search("理财").split("\n\n")
    assert results == [f"{n}. Page {n}\nhttps://example.com/{n}\nAbout 理财." for n in range(1, 6)]
    [request] = web.requests
    assert request.service == used
    assert has_search_key() == bool(keys) == ("x-tavily-access-mode" not in request.headers)


def test_queries_are_cut_and_empty_ones_refused(web):
    assert search("长" * 1000).startswith("Only the first 400 characters of the query")
    assert "empty" in failure(search, " \n")
    assert "empty" in failure(search_wikipedia, "")
    assert [request.body["query"] for request in web.requests] == ["长" * 400]


def test_results_are_bounded_and_tolerate_gaps(web):
    page = {"title": "t" * 9000, "url": "u" * 9000, "content": "\x1b\ud800" + "c" * 9000}
    web.replies["tavily"] = Canned(
        {"results": [None, {}, {"title": None, "url": "https://a"}, *[page] * 20]}
    )
    text = search("tea")
    assert text.startswith("1. https://a\n\n2. ttt")
    assert len(text.encode()) < 3000
    assert "\x1b" not in text


def test_no_results(web):
    web.replies = {"tavily": Canned({"results": []}), "wikipedia": Canned({"batchcomplete": True})}
    assert search("tea") == search_wikipedia("tea") == "No results. Try fewer or different words."


def test_keyless_limit_suggests_a_key(web):
    web.replies["tavily"] = Canned(
        {"error": {"code": "limit", "message": "Hourly cap reached."}}, 429
    )
    message = failure(search, "tea")
    assert "Hourly cap reached" in message
    assert "set TAVILY_API_KEY" in message


def test_weather_in_both_languages():
    assert weather("Paris").splitlines() == [
        "Paris, Île-de-France, France",
        "Now (2026-01-05 14:00): clear, 2.4°C, feels like -1°C, humidity 40%, wind 9.5 km/h",
        "2026-01-05: clear, -5 to 4°C",
        "2026-01-06: overcast, -4 to 3°C",
        "2026-01-07: light snow, -7 to 0°C",
        "Source: Open-Meteo.com",
    ]
    assert "晴，2.4°C，体感 -1°C" in observed(
        weather, action("天气查询工具", city="北京"), language="zh"
    )


@pytest.mark.parametrize(
    ("city", "place"),
    [
        ("北京", "北京市, 中国"),
        ("上海市", "上海, 上海市, 中国"),
        ("浙江省杭州市", "杭州, 浙江, 中国"),
        ("中国浙江杭州", "杭州, 浙江, 中国"),
        ("杭州, 浙江, 中国", "杭州, 浙江, 中国"),
        ("法国巴黎", "巴黎, 法兰西岛, 法国"),
        ("巴黎，法国", "巴黎, 法兰西岛, 法国"),
        ("paris france", "Paris, Île-de-France, France"),
        ("Paris, Texas", "Paris, Texas, United States"),
        ("Paris, TX, USA", "Paris, Texas, United States"),
        ("Bern", "Bern, Switzerland"),
    ],
)
def test_the_place_is_found_and_named(city, place):
    assert weather(city).splitlines()[0] == place


def test_the_forecast_is_for_the_chosen_place(web):
    weather("北京")
    assert [float(web.requests[-1].query[key]) for key in ("latitude", "longitude")] == [
        39.9,
        116.4,
    ]


def test_doubt_about_a_place_is_told():
    assert "Other places that match: Portland, Maine" in weather("Portland")
    assert "北京市朝阳区 was not found, so this is for 北京市" in weather("北京市朝阳区")
    assert "ask for it: Paris, Île-de-France, France; Paris, Texas" in failure(
        weather, "Paris, Japan"
    )
    for city in ("朝阳区", "北京朝阳", "Atlantis"):
        assert "No place matches" in failure(weather, city)
    assert "name of a city" in failure(weather, " , ")


def test_geocoding_may_have_its_own_host(web, monkeypatch):
    with WebServices() as other:
        monkeypatch.setenv("OPEN_METEO_GEOCODING_BASE_URL", f"{other.url}/open_meteo/")
        weather("Paris")
    assert [request.path for request in other.requests + web.requests] == [
        "/v1/search",
        "/v1/forecast",
    ]


def test_amap_names_the_namesakes_that_it_passed_over(monkeypatch):
    monkeypatch.setenv("AMAP_API_KEY", KEY)
    lines = weather("朝阳区").splitlines()
    assert (lines[0], lines[-2]) == ("朝阳区, 吉林", "Other places that match: 朝阳区, 北京.")
    assert "Other places" not in weather("朝阳区, 北京")


@pytest.mark.parametrize(
    ("city", "place", "source"),
    [
        ("北京", "北京市, 北京", "Amap"),
        ("北京市朝阳区", "朝阳区, 北京", "Amap"),
        ("北京朝阳", "朝阳区, 北京", "Amap"),
        ("中国浙江省杭州市", "杭州市, 浙江", "Amap"),
        ("东京", "东京, 东京都, 日本", "Open-Meteo.com"),
        ("Paris", "Paris, Île-de-France, France", "Open-Meteo.com"),
    ],
)
def test_amap_serves_the_places_it_knows(monkeypatch, city, place, source):
    monkeypatch.setenv("AMAP_API_KEY", KEY)
    lines = weather(city).splitlines()
    assert (lines[0], lines[-1]) == (place, f"Source: {source}")
    assert ("2026-01-05: 多云, -2 to 8°C" in lines) == (source == "Amap")


def test_temperature(web):
    assert "2.4°C" in get_current_temperature(-90, 180)
    for position in [(116.4, 39.9), (0, -181), (float("nan"), 0), (0, float("inf"))]:
        assert "from -90 to 90" in failure(get_current_temperature, *position)
    assert len(web.requests) == 1
    web.replies["open_meteo"] = Canned({"current": {"temperature_2m": 0}})
    assert " 0°C" in get_current_temperature(0, 0)
    web.replies["open_meteo"] = Canned({"current": {"temperature_2m": None}})
    assert "without the expected data" in failure(get_current_temperature, 0, 0)


@pytest.mark.parametrize(
    ("query", "language"),
    [
        ("Tea", "en"),
        ("长城", "zh"),
        ("東京タワー", "ja"),
        ("서울", "ko"),
        ("Москва", "ru"),
        ("卡尔・马克思", "zh"),
    ],
)
def test_wikipedia_in_the_language_of_the_query(web, query, language):
    results = search_wikipedia(query).split("\n\n")
    assert [result.splitlines()[2] for result in results] == [
        "Summary 1.",
        "Summary 2.",
        "Summary 3.",
    ]
    assert f"\nhttps://{language}.wikipedia.org/wiki/{query[:2]}" in results[0]
    assert web.requests[0].path == f"/{language}/w/api.php"


def test_wikipedia_contact_and_hint(web, monkeypatch):
    monkeypatch.setenv("WIKIPEDIA_CONTACT", "me@example.com")
    search_wikipedia("tea")
    assert " (me@example.com) httpx/" in web.requests[0].headers["user-agent"]
    web.replies["wikipedia"] = Canned(b"{", headers={"Content-Length": 100})
    assert "blocked in mainland China" in failure(search_wikipedia, "tea")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Canned(b"<html>Log in</html>"), "other than a JSON object"),
        (Canned(None), "other than a JSON object"),
        (Canned(b"[" * 100_000), "other than a JSON object"),
        (Canned(b"<html>", 502), "HTTP 502. Try again later"),
        (Canned({"message": "Slow down."}, 429), "Slow down. There were too many"),
        (Canned(b"", 302, {"Location": "/elsewhere"}), "_BASE_URL"),
        (Canned(b"{", headers={"Content-Length": 100}), "broke off"),
        (Endless(b" " * 65536), "more than 2 MB"),
        (
            Canned(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"}),
            "more than 2 MB",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_replies(web, service, reply, message, monkeypatch):
    monkeypatch.setenv("WIKIPEDIA_CONTACT", "me@example.com")
    web.replies[service] = reply
    assert message in failure(USES[service])


def test_errors_under_http_200(web, service):
    bodies = {
        "tavily": {"detail": {"error": "Out of order"}},
        "bocha": {"code": "403", "msg": "Out of order", "data": None},
        "open_meteo": {"error": True, "reason": "Out of order"},
        "amap": {"status": "0", "info": "Out of order"},
        "wikipedia": {"error": {"code": "busy", "info": "Out of order"}},
    }
    web.replies[service] = Canned(bodies[service])
    assert "Out of order" in failure(USES[service])


def test_wikipedias_rate_limit_asks_for_a_contact(web):
    web.replies["wikipedia"] = Canned(b"Too many requests.", 429)
    assert "set WIKIPEDIA_CONTACT" in failure(search_wikipedia, "tea")


@pytest.mark.parametrize(
    ("code", "info", "requests", "advice"),
    [
        ("10021", "CUQPS_HAS_EXCEEDED_THE_LIMIT", 3, "Try again later"),
        ("10004", "ACCESS_TOO_FREQUENT", 1, "in a minute"),
        ("10003", "DAILY_QUERY_OVER_LIMIT", 1, "today's quota"),
        ("10001", "INVALID_USER_KEY", 1, "check AMAP_API_KEY"),
    ],
)
def test_amap_is_asked_again_only_when_it_is_busy(web, monkeypatch, code, info, requests, advice):
    monkeypatch.setenv("AMAP_API_KEY", KEY)
    web.replies["amap"] = Canned({"status": "0", "info": info, "infocode": code})
    assert advice in failure(weather, "北京")
    assert len(web.requests) == requests


def test_fields_of_the_wrong_type(web, service):
    web.replies[service] = Canned({"results": "none", "data": None, "query": 3, "info": []})
    assert "without the expected data" in failure(USES[service])


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nX-Slow: "])
def test_a_trickle_is_hung_up_on(web, start):
    web.replies["tavily"] = Endless(b"x", 0.02, start)
    text = observed(search, action("谷歌搜索工具", query="tea"), limits=Limits(tool_seconds=2))
    assert "Tavily did not answer within" in text
    assert web.hung_up.wait(10)


@pytest.mark.parametrize("service", ["tavily", "bocha", "amap"], indirect=True)
def test_keys_stay_secret_and_bad_ones_are_named(web, service, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    USES[service]()
    assert "HTTP Request" in caplog.text
    variable = f"{service.upper()}_API_KEY"
    for key in ("wrong-key", f"“{KEY}”"):
        monkeypatch.setenv(variable, key)
        assert variable in failure(USES[service])
    monkeypatch.setenv(variable, KEY)
    web.replies[service] = Canned({"message": f"Bad request: /?key={KEY}"}, 400)
    assert "key=***" in failure(USES[service])
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    "url",
    ["127.0.0.1:1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://127.0.0.999"],
)
def test_a_bad_address_is_named(monkeypatch, url):
    monkeypatch.setenv("TAVILY_BASE_URL", url)
    assert "TAVILY_BASE_URL must be" in failure(search, "tea")


def test_a_direct_call_works_under_an_event_loop():
    async def main():
        return get_current_temperature(0, 0)

    assert "2.4°C" in asyncio.run(main())


@pytest.mark.parametrize(
    "tool", [search, weather, get_current_temperature, search_wikipedia], ids=repr
)
def test_every_argument_is_required(tool):
    assert tool.idempotent
    assert list(tool.parameters["properties"]) == tool.parameters["required"]


def test_clients_are_imported_at_first_use():
    heavy = {"httpx", "tavily", "pydantic"}
    program = f"import sys, react_agent.tools.web; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
