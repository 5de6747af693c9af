"""干洗店的会员和洗衣单。"""

import copy
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

MEMBER_FIELDS = ("member_id", "name", "alias", "phone", "balance")
MEMBERS = [
    (101, "王建国", "老王", "13905718246", 368),
    (102, "李晓雯", "小李", "13757124093", 92.5),
    (103, "陈桂芳", "陈姐", "15868407731", 1240),
    (104, "赵启明", "赵老师", "18658863502", 57),
]
ORDER_FIELDS = ("order_id", "member_id", "item", "fee", "status", "ready_date")
ORDERS = [
    (2051, 101, "西装", 55, "待取", "2027-06-11"),
    (2052, 103, "羊绒大衣", 98, "洗涤中", "2027-06-16"),
    (2053, 101, "皮夹克", 160, "洗涤中", "2027-06-19"),
    (2054, 102, "羽绒服", 68, "待取", "2027-06-10"),
    (2055, 103, "真丝旗袍", 85, "熨烫中", "2027-06-14"),
    (2056, 104, "窗帘", 126, "洗涤中", "2027-06-17"),
    (2057, 101, "衬衫", 22, "熨烫中", "2027-06-13"),
    (2058, 103, "羊毛毯", 115, "洗涤中", "2027-06-18"),
    (2059, 103, "运动鞋", 39, "洗涤中", "2027-06-15"),
]
PRICES = [("西装", 55, 3), ("羽绒服", 68, 4), ("羊绒大衣", 98, 5), ("皮夹克", 160, 9)]
PRICES += [("衬衫", 22, 2), ("真丝旗袍", 85, 4), ("运动鞋", 39, 3)]
DATA: dict[str, dict[int, Row]] = {
    "members": {row[0]: dict(zip(MEMBER_FIELDS, row, strict=True)) for row in MEMBERS},
    "orders": {row[0]: dict(zip(ORDER_FIELDS, row, strict=True)) for row in ORDERS},
}
_runs: dict[str, dict[str, dict[int, Row]]] = {}


def _table(context: ToolContext, name: str) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _reply(data: Row | list[Row] | None) -> Row:
    return {"code": 0, "data": copy.deepcopy(data)}


@tool(read_only=True)
def search_member(keyword: str, context: ToolContext) -> Row:
    """按姓名或备注名搜索会员。"""
    hits = [
        {key: row[key] for key in ("member_id", "name", "alias")}
        for row in _table(context, "members").values()
        if keyword.strip() in f"{row['name']} {row['alias']}"
    ]
    return _reply(hits)


@tool(read_only=True)
def get_member(member_id: int, context: ToolContext) -> Row:
    """查询会员的手机号和卡内余额（元）。"""
    return _reply(_table(context, "members").get(member_id))


@tool(read_only=True)
def list_orders(member_id: int, context: ToolContext) -> Row:
    """列出会员还没取走的洗衣单及费用。"""
    hits = [
        {key: row[key] for key in ("order_id", "item", "fee", "status")}
        for row in _table(context, "orders").values()
        if row["member_id"] == member_id and row["status"] != "已取"
    ]
    return _reply(hits)


@tool(read_only=True)
def get_order(order_id: int, context: ToolContext) -> Row:
    """查询洗衣单详情，含所属会员和可取日期。"""
    return _reply(_table(context, "orders").get(order_id))


@tool(read_only=True)
def query_price(item: str) -> Row:
    """按衣物名称查询单件洗涤价格（元）和所需天数。"""
    hits: list[Row] = [
        {"item": name, "price": price, "days": days}
        for name, price, days in PRICES
        if item.strip() in name
    ]
    return _reply(hits)


@tool
def recharge(member_id: int, amount: float, context: ToolContext) -> Row:
    """给会员卡充值，金额单位为元。"""
    if (member := _table(context, "members").get(member_id)) is None:
        raise ToolError("会员不存在")
    if amount <= 0:
        raise ToolError("充值金额必须大于 0")
    member["balance"] += amount
    return _reply({key: member[key] for key in ("member_id", "name", "balance")})


@tool
def confirm_pickup(order_id: int, context: ToolContext) -> Row:
    """登记顾客已取走衣物。"""
    if (order := _table(context, "orders").get(order_id)) is None:
        raise ToolError("洗衣单不存在")
    if order["status"] != "待取":
        raise ToolError(f"当前状态为{order['status']}，不能登记取衣")
    order["status"] = "已取"
    return _reply(order)
