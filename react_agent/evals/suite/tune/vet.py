"""宠物医院的档案与预约。"""

import copy
import re
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

_OWNERS: dict[int, Row] = {
    61: {"name": "王德海", "phone": "13805170264", "balance": 860},
    62: {"name": "李晓萌", "phone": "13951820937", "balance": 235},
    63: {"name": "陈静", "phone": "15850663418", "balance": 1420},
    64: {"name": "赵一凡", "phone": "18602549051", "balance": 75},
}
_PETS = [
    dict(zip(("id", "name", "breed", "weight_kg", "next_vaccine", "owner_id"), row, strict=True))
    for row in [
        (301, "旺财", "柴犬", 11.4, "2027-08-23", 61),
        (302, "汤圆", "英短猫", 4.7, "2027-06-09", 62),
        (303, "豆豆", "泰迪犬", 5.2, "2027-11-14", 63),
        (304, "可乐", "金毛犬", 29.6, "2027-07-02", 64),
        (305, "年糕", "布偶猫", 6.1, "2027-09-27", 63),
    ]
]
_APPOINTMENTS = [
    dict(zip(("id", "pet_id", "day", "time", "item"), row, strict=True))
    for row in [
        (9011, 305, "2027-05-18", "15:00", "体检"),
        (9012, 303, "2027-05-19", "14:30", "洗牙"),
        (9013, 301, "2027-05-19", "10:40", "驱虫"),
        (9014, 304, "2027-05-19", "09:20", "体检"),
        (9015, 302, "2027-05-19", "16:00", "绝育"),
        (9016, 304, "2027-05-20", "11:00", "驱虫"),
        (9017, 305, "2027-05-20", "15:30", "洗牙"),
        (9018, 303, "2027-05-20", "09:50", "体检"),
    ]
]
_PRICES = {"体检": 268, "疫苗": 120, "驱虫": 95, "洗牙": 480, "绝育": 880}
_TODAY = date(2027, 5, 18)
_runs: dict[str, dict[str, list[Row]]] = {}


def _table(context: ToolContext, name: str) -> list[Row]:
    fresh = {"pets": _PETS, "appointments": _APPOINTMENTS}
    return _runs.setdefault(context.run_id, copy.deepcopy(fresh))[name]


def _find(context: ToolContext, name: str, key: int) -> Row | None:
    return next((row for row in _table(context, name) if row["id"] == key), None)


def _ok(data: object) -> Row:
    return {"code": 0, "data": copy.deepcopy(data)}


@tool(read_only=True)
def search_pets(keyword: str, context: ToolContext) -> Row:
    """按宠物名或主人姓名搜索宠物。"""
    # 前台常用“老王”“陈女士”这类称呼，按姓氏匹配。
    wanted = re.sub(r"^[老小](?=.$)|(先生|女士|小姐|阿姨|姐|哥)$", "", keyword.strip())
    rows = [
        {"id": pet["id"], "name": pet["name"], "owner": _OWNERS[pet["owner_id"]]["name"]}
        for pet in _table(context, "pets")
    ]
    return _ok([row for row in rows if wanted in row["name"] or wanted in row["owner"]])


@tool(read_only=True)
def get_pet(pet_id: int, context: ToolContext) -> Row:
    """查询宠物档案：品种、体重、下次疫苗日期和主人编号。"""
    return _ok(_find(context, "pets", pet_id))


@tool(read_only=True)
def get_owner(owner_id: int) -> Row:
    """查询主人的姓名、电话和会员卡余额（元）。"""
    owner = _OWNERS.get(owner_id)
    return _ok({"id": owner_id, **owner} if owner else None)


@tool(read_only=True)
def list_appointments(day: date, context: ToolContext) -> Row:
    """列出某一天的预约。"""
    names = {pet["id"]: pet["name"] for pet in _table(context, "pets")}
    return _ok(
        [
            {"id": row["id"], "pet": names[row["pet_id"]], "time": row["time"], "item": row["item"]}
            for row in _table(context, "appointments")
            if row["day"] == str(day) and not row.get("cancelled")
        ]
    )


@tool(read_only=True)
def list_prices() -> Row:
    """查询各诊疗项目的价格（元）。"""
    return _ok(_PRICES)


@tool
def create_appointment(
    pet_id: int,
    item: Literal["体检", "疫苗", "驱虫", "洗牙", "绝育"],
    day: date,
    context: ToolContext,
) -> Row:
    """为宠物预约某一天的诊疗项目，具体时间由系统分配。"""
    if _find(context, "pets", pet_id) is None:
        raise ToolError("宠物不存在")
    if day < _TODAY:
        raise ToolError("不能预约过去的日期")
    rows = _table(context, "appointments")
    taken = {row["time"] for row in rows if row["day"] == str(day) and not row.get("cancelled")}
    time = next((slot for slot in ("13:00", "13:45", "17:00") if slot not in taken), None)
    if time is None:
        raise ToolError("当天已约满")
    new_id = rows[-1]["id"] + 1
    rows.append({"id": new_id, "pet_id": pet_id, "day": str(day), "time": time, "item": item})
    return _ok(rows[-1])


@tool
def cancel_appointment(appointment_id: int, context: ToolContext) -> Row:
    """取消一条预约。"""
    row = _find(context, "appointments", appointment_id)
    if row is None or row.get("cancelled"):
        raise ToolError("预约不存在或已取消")
    row["cancelled"] = True
    return _ok(row)


@tool
def update_weight(pet_id: int, weight_kg: float, context: ToolContext) -> Row:
    """更新宠物档案里的体重（千克）。"""
    if (pet := _find(context, "pets", pet_id)) is None:
        raise ToolError("宠物不存在")
    if weight_kg <= 0:
        raise ToolError("体重必须大于 0")
    pet["weight_kg"] = weight_kg
    return _ok(pet)
