"""A mobile carrier's customer accounts, in Chinese."""

import copy
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

LINE = ("line_id", "owner", "plan_id", "balance_yuan", "data_left_gb", "status", "city")
LINES = [
    ("L3021", "沈雨桐", "T2", 86, 12, "正常", "苏州"),
    ("L3047", "贺立军", "T1", -23, 0, "欠费停机", "洛阳"),
    ("L3068", "唐晓棠", "T3", 214, 57, "正常", "厦门"),
    ("L3095", "邱文博", "T1", 41, 4, "正常", "绵阳"),
]
PLANS: list[Row] = [
    {"plan_id": "T1", "name": "轻享套餐", "monthly_yuan": 39, "data_gb": 15, "call_minutes": 120},
    {"plan_id": "T2", "name": "畅行套餐", "monthly_yuan": 79, "data_gb": 45, "call_minutes": 650},
    {
        "plan_id": "T3",
        "name": "尊享套餐",
        "monthly_yuan": 158,
        "data_gb": 110,
        "call_minutes": 1800,
    },
]
MONTHS = ["2026-01", "2026-02", "2026-03"]
BILLS = {
    "L3021": [92, 117, 84],
    "L3047": [39, 52, 68],
    "L3068": [163, 205, 171],
    "L3095": [44, 61, 48],
}
DATA: dict[str, Row] = {x[0]: dict(zip(LINE, x, strict=True)) for x in LINES}
_runs: dict[str, dict[str, Row]] = {}


def _data(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _line(context: ToolContext, line_id: str) -> Row:
    if line_id.upper() not in _data(context):
        raise ToolError("404: 线路编号不存在")
    return _data(context)[line_id.upper()]


@tool(read_only=True)
def find_line(query: str, context: ToolContext) -> list[Row]:
    """按机主姓名或线路编号查询手机账户。"""
    found = [x for x in _data(context).values() if query.upper() in f"{x['owner']} {x['line_id']}"]
    if not found:
        raise ToolError("404: 未找到该用户")
    return found


@tool(read_only=True)
def list_plans() -> list[Row]:
    """列出在售套餐及资费。"""
    return PLANS


@tool(read_only=True)
def get_bill(line_id: str, month: str, context: ToolContext) -> Row:
    """查询某条线路的月账单，月份格式为 YYYY-MM。"""
    line_id = _line(context, line_id)["line_id"]
    if month not in MONTHS:
        raise ToolError("404: 没有该月账单（月份格式为 YYYY-MM）")
    total = BILLS[line_id][MONTHS.index(month)]
    return {
        "line_id": line_id,
        "month": month,
        "total_yuan": total,
        "channel": "余额扣款",
        "invoiced": False,
    }


@tool
def top_up(line_id: str, amount_yuan: int, context: ToolContext) -> Row:
    """给线路充值话费。"""
    line = _line(context, line_id)
    if not 1 <= amount_yuan <= 1000:
        raise ToolError("400: 单笔充值须在 1 至 1000 元之间")
    line["balance_yuan"] += amount_yuan
    if line["balance_yuan"] >= 0:
        line["status"] = "正常"
    return {
        "line_id": line["line_id"],
        "amount_yuan": amount_yuan,
        "channel": "营业厅",
        "result": "已到账",
    }


@tool
def change_plan(line_id: str, plan_id: str, context: ToolContext) -> Row:
    """变更线路的套餐。"""
    line = _line(context, line_id)
    if plan_id.upper() not in [p["plan_id"] for p in PLANS]:
        raise ToolError("404: 套餐编号不存在")
    if line["balance_yuan"] < 0:
        raise ToolError("403: 线路已欠费停机，不能变更套餐")
    line["plan_id"] = plan_id.upper()
    return line


@tool
def set_roaming(
    line_id: str, region: Literal["港澳台", "亚洲", "全球", "关闭"], context: ToolContext
) -> Row:
    """开通或关闭线路的境外漫游。"""
    line = _line(context, line_id)
    if line["balance_yuan"] < 0 and region != "关闭":
        raise ToolError("403: 线路已欠费停机，不能开通漫游")
    line["roaming"] = region
    return line
