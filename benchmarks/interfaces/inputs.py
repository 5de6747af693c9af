"""A freight company's records, prose and services, in Chinese and English, made from a seed."""

import itertools
from datetime import datetime, timedelta
from random import Random

from tests.helpers import rest_service as rest

CITIES = [
    "宁波",
    "成都",
    "乌鲁木齐",
    "佛山",
    "郑州",
    "哈尔滨",
    "Rotterdam",
    "Hamburg",
    "Singapore",
    "Almaty",
]
STATUSES = ("运输中", "已签收", "待清关", "已退回")
_SURNAMES = "赵钱孙李周吴郑王冯陈蒋沈韩杨"
_GIVEN_NAMES = "伟芳娜敏静磊洋勇艳杰涛明超霞"
_GOODS = ("冷冻带鱼", "锂电池模组", "棉纱", "光伏支架", "brake pads", "green coffee", "LED panels")
_SUBJECTS = ("承运人", "托运人", "仓库主管", "报关行", "收货人", "调度中心", "保险公司", "车队")
_DUTIES = ("核对封条", "提交温控记录", "更换托盘", "结清滞箱费", "复核毛重", "通知货主", "拍照留存")
_PARTIES = ("The carrier", "The consignee", "The broker", "Each driver", "The night shift")
_TASKS = ("inspect the seals", "file a damage report", "reweigh the load", "return the container")
_THINGS = {
    "berth": "泊位",
    "trailer": "挂车",
    "manifest": "舱单",
    "tariff": "运价",
    "pallet": "托盘",
    "claim": "理赔单",
    "driver": "司机",
    "voyage": "航次",
}
_VERBS = {"get": "查询", "audit": "审核", "freeze": "冻结", "split": "拆分", "archive": "归档"}


def shipments(random: Random, count: int) -> list[dict]:
    """Each is about 210 characters of JSON."""
    return [
        {
            "waybill": f"YD{number}",
            "goods": random.choice(_GOODS),
            "city": random.choice(CITIES),
            "status": random.choice(STATUSES),
            "boxes": random.randint(1, 400),
            "freight": random.randint(3_000, 900_000) / 100,
            "sent": str(datetime(2026, 11, 1) + timedelta(minutes=random.randrange(43_200))),
            "consignee": {"name": person(random), "phone": f"139{random.randrange(10**8):08}"},
        }
        for number in random.sample(range(10**9, 10**10), count)
    ]


def person(random: Random) -> str:
    return random.choice(_SURNAMES) + "".join(random.choices(_GIVEN_NAMES, k=2))


def sentence(random: Random) -> str:
    """About 45 characters. One in four is English."""
    city = random.choice(CITIES)
    hours = random.randint(2, 96)
    if random.random() < 0.25:
        return f"{random.choice(_PARTIES)} shall {random.choice(_TASKS)} at {city} in {hours} h. "
    duty = f"{random.choice(_SUBJECTS)}应在{hours}小时内{random.choice(_DUTIES)}"
    return f"{random.choice(_GOODS)}运抵{city}后，{duty}，由{person(random)}签字。"


def prose(random: Random, lines: int) -> str:
    return "\n".join(sentence(random) for _ in range(lines))


def operations(random: Random, count: int) -> list[dict]:
    """The schemas of a large company's tools: the same few actions, in depot after depot."""
    kinds = ((depot, *kind) for depot in itertools.count(1) for kind in _kinds())
    return [
        {
            "name": f"depot{depot}_{verb}_{thing}",
            "description": f"{_VERBS[verb]}{depot}号场站的{_THINGS[thing]}。{sentence(random)}",
            "parameters": rest.fields(
                "code",
                code={"type": "string", "description": f"{_THINGS[thing]}编号"},
                city={"type": "string", "enum": random.sample(CITIES, 4)},
                limit={"type": "integer", "minimum": 1, "maximum": random.randint(20, 500)},
            ),
        }
        for depot, verb, thing in itertools.islice(kinds, count)
    ]


def _kinds() -> list[tuple[str, str]]:
    return list(itertools.product(_VERBS, _THINGS))


def openapi_document(random: Random, count: int) -> dict:
    """As a Java service publishes it, with a class for each body, and classes that they share."""
    text = {"type": "string", "maxLength": 64}
    schemas = {
        "Address": rest.fields("city", city={"type": "string", "enum": CITIES}, street=text),
        "Party": rest.fields("name", name=text, phone=text, address=rest.ref("Address")),
    }
    code = rest.parameter("code", "path", text, required=True)
    paths = {}
    for each in operations(random, count):
        name = each["name"]
        notes = {f"note{n}": text | {"description": sentence(random)} for n in range(5)}
        schemas[name] = rest.fields("owner", owner=rest.ref("Party"), **notes)
        details = {"name": name, "summary": each["description"]}
        if "_get_" in name:
            operation = rest.operation("get", code, rest.parameter("city", schema=text), **details)
        else:
            operation = rest.operation(
                "post", code, requestBody=rest.body(rest.ref(name)), **details
            )
        paths[f"/{name.replace('_', '/')}/{{code}}"] = operation
    return rest.document(paths, components={"schemas": schemas})
