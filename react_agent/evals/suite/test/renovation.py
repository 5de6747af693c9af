"""装修公司的工地、工长和材料。"""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = date(2027, 8, 17)
PROJECT_FIELDS = ("id", "owner", "community", "stage", "foreman_id", "finish_date")
PROJECTS = [
    ("ZX-031", "孙丽华", "翠湖苑", "水电", "GZ-2", "2027-11-19"),
    ("ZX-034", "周海涛", "金桂花园", "泥瓦", "GZ-5", "2027-10-26"),
    ("ZX-036", "吴静", "望江名邸", "油漆", "GZ-8", "2027-09-23"),
    ("ZX-039", "郑凯", "梧桐里", "拆改", "GZ-5", "2027-12-15"),
]
FOREMEN: dict[str, Row] = {
    "GZ-2": {"name": "马德福", "phone": "13816472905", "day_rate": 460},
    "GZ-5": {"name": "胡长顺", "phone": "13671895524", "day_rate": 520},
    "GZ-8": {"name": "罗永贵", "phone": "15921360487", "day_rate": 485},
}
MATERIAL_FIELDS = ("id", "name", "unit", "price")
MATERIALS = [
    ("CL-11", "水泥", "袋", 27),
    ("CL-12", "腻子粉", "袋", 34),
    ("CL-13", "乳胶漆", "桶", 398),
    ("CL-14", "石膏板", "张", 46),
    ("CL-15", "防水涂料", "桶", 265),
]
PAYMENTS = {
    "ZX-031": [("首期款", 36000, True), ("中期款", 42000, False), ("尾款", 6500, False)],
    "ZX-034": [("首期款", 48000, True), ("中期款", 53000, False), ("尾款", 8700, False)],
    "ZX-036": [("首期款", 29000, True), ("中期款", 33500, True), ("尾款", 4800, False)],
    "ZX-039": [("首期款", 41000, True), ("中期款", 47000, False), ("尾款", 7200, False)],
}
DATA: dict[str, Row] = {row[0]: dict(zip(PROJECT_FIELDS, row, strict=True)) for row in PROJECTS}
_runs: dict[str, dict[str, Row]] = {}


def _projects(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(table: dict[str, Row], label: str, key: str) -> Row:
    if (row := table.get(key.strip().upper())) is None:
        raise ToolError(f"{label}编号 {key} 不存在")
    return row


def _materials() -> dict[str, Row]:
    return {row[0]: dict(zip(MATERIAL_FIELDS, row, strict=True)) for row in MATERIALS}


@tool(read_only=True)
def search_projects(keyword: str, context: ToolContext) -> list[Row]:
    """按业主姓名或小区名搜索工地。"""
    return [
        {key: row[key] for key in ("id", "owner", "community")}
        for row in _projects(context).values()
        if keyword.strip() in f"{row['owner']} {row['community']}"
    ]


@tool(read_only=True)
def get_project(project_id: str, context: ToolContext) -> Row:
    """查询工地的施工阶段、工长和预计完工日期。"""
    return dict(_get(_projects(context), "工地", project_id))


@tool(read_only=True)
def get_foreman(foreman_id: str) -> Row:
    """查询工长的姓名、电话和日薪。"""
    return {"id": foreman_id.strip().upper(), **_get(FOREMEN, "工长", foreman_id)}


@tool(read_only=True)
def list_payments(project_id: str, context: ToolContext) -> list[Row]:
    """列出工地各期工程款（元）及是否已付。"""
    project = _get(_projects(context), "工地", project_id)
    return [
        {"name": name, "amount": amount, "paid": paid}
        for name, amount, paid in PAYMENTS[project["id"]]
    ]


@tool(read_only=True)
def search_materials(name: str = "") -> list[Row]:
    """按名称查询材料的编号和单价（元），不填则返回全部。"""
    return [row for row in _materials().values() if name.strip() in row["name"]]


@tool
def order_material(project_id: str, material_id: str, quantity: int, context: ToolContext) -> Row:
    """给工地下单订材料。"""
    project = _get(_projects(context), "工地", project_id)
    material = _get(_materials(), "材料", material_id)
    if quantity < 1:
        raise ToolError("数量至少为 1")
    return {
        "project_id": project["id"],
        "material": material["name"],
        "quantity": quantity,
        "amount": material["price"] * quantity,
        "status": "已下单",
    }


@tool
def book_inspection(
    project_id: str, stage: Literal["水电", "泥瓦", "油漆", "竣工"], day: date, context: ToolContext
) -> Row:
    """给工地预约某个阶段的验收。"""
    project = _get(_projects(context), "工地", project_id)
    if day < TODAY:
        raise ToolError("验收日期不能早于今天")
    return {"project_id": project["id"], "stage": stage, "day": str(day), "status": "已预约"}


@tool
def close_project(project_id: str, context: ToolContext) -> Row:
    """把工地结项归档。"""
    project = _get(_projects(context), "工地", project_id)
    if unpaid := [name for name, _, paid in PAYMENTS[project["id"]] if not paid]:
        raise ToolError(f"{'、'.join(unpaid)}未结清，不能结项")
    project["stage"] = "已结项"
    return dict(project)
