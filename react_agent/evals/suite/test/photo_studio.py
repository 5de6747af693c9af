"""照相馆的套餐和拍摄订单。"""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = date(2027, 11, 12)
PAGE_SIZE = 4
PACKAGE_FIELDS = ("name", "price", "retouched_photos")
PACKAGES = [("亲子照", 899, 18), ("婚纱照", 5680, 66), ("全家福", 1280, 25), ("个人写真", 1599, 32)]
PHOTOGRAPHERS: dict[int, Row] = {
    21: {"name": "林一舟", "phone": "13590284617"},
    22: {"name": "高远", "phone": "18823709154"},
    23: {"name": "苏晴", "phone": "13728651930"},
}
ORDER_FIELDS = ("order_id", "customer", "package", "shoot_date", "photographer_id", "unpaid")
ORDERS = [
    (8801, "黄思琪", "婚纱照", "2027-11-13", 21, 2680),
    (8802, "徐浩然", "全家福", "2027-11-13", 22, 780),
    (8803, "唐雨欣", "个人写真", "2027-11-13", 23, 599),
    (8804, "冯国栋", "全家福", "2027-11-14", 21, 980),
    (8805, "曹颖", "婚纱照", "2027-11-14", 22, 3180),
    (8806, "邓佳", "亲子照", "2027-11-14", 23, 399),
    (8807, "彭晓东", "个人写真", "2027-11-23", 22, 1099),
    (8808, "许曼", "亲子照", "2027-11-06", 23, 0),
]
DATA: dict[int, Row] = {row[0]: dict(zip(ORDER_FIELDS, row, strict=True)) for row in ORDERS}
_runs: dict[str, dict[int, Row]] = {}


def _orders(context: ToolContext) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _order(context: ToolContext, order_id: int) -> Row:
    if (order := _orders(context).get(order_id)) is None:
        raise ToolError(f"订单 {order_id} 不存在")
    return order


def _ok(result: Row | list[Row]) -> Row:
    return {"success": True, "result": copy.deepcopy(result)}


@tool(read_only=True)
def list_packages() -> Row:
    """列出拍摄套餐的价格（元）和精修张数。"""
    return _ok([dict(zip(PACKAGE_FIELDS, row, strict=True)) for row in PACKAGES])


@tool(read_only=True)
def search_orders(customer: str, context: ToolContext) -> Row:
    """按客户姓名搜索订单。"""
    hits = [
        {key: row[key] for key in ("order_id", "customer", "package")}
        for row in _orders(context).values()
        if customer.strip() in row["customer"]
    ]
    return {**_ok(hits[:PAGE_SIZE]), "total": len(hits)}


@tool(read_only=True)
def get_order(order_id: int, context: ToolContext) -> Row:
    """查询订单的套餐、拍摄日期、摄影师和未付尾款（元）。"""
    return _ok(_order(context, order_id))


@tool(read_only=True)
def list_shoots(day: date, context: ToolContext) -> Row:
    """列出某天要拍的订单及各单未付尾款（元）。"""
    hits = [
        {key: row[key] for key in ("order_id", "customer", "package", "unpaid")}
        for row in _orders(context).values()
        if row["shoot_date"] == str(day)
    ]
    return _ok(hits)


@tool(read_only=True)
def get_photographer(photographer_id: int) -> Row:
    """查询摄影师的姓名和电话。"""
    if photographer_id not in PHOTOGRAPHERS:
        raise ToolError(f"摄影师 {photographer_id} 不存在")
    return _ok({"photographer_id": photographer_id, **PHOTOGRAPHERS[photographer_id]})


@tool
def reschedule(order_id: int, shoot_date: date, context: ToolContext) -> Row:
    """修改订单的拍摄日期。"""
    order = _order(context, order_id)
    if order["shoot_date"] < str(TODAY):
        raise ToolError("该订单已拍摄完成，不能改期")
    if shoot_date < TODAY:
        raise ToolError("拍摄日期不能早于今天")
    order["shoot_date"] = str(shoot_date)
    return _ok(order)


@tool
def record_payment(order_id: int, amount_fen: int, context: ToolContext) -> Row:
    """给订单登记一笔收款，金额单位为分。"""
    order = _order(context, order_id)
    if not 0 < amount_fen <= round(order["unpaid"] * 100):
        raise ToolError("收款金额须大于 0，且不超过未付尾款")
    order["unpaid"] = round(order["unpaid"] - amount_fen / 100, 2)
    return _ok({"order_id": order_id, "received": amount_fen / 100, "unpaid": order["unpaid"]})


@tool
def cancel_order(order_id: int, context: ToolContext) -> Row:
    """取消订单并退回已付款项。"""
    order = _order(context, order_id)
    if order["shoot_date"] < str(TODAY):
        raise ToolError("该订单已拍摄完成，不能取消")
    del _orders(context)[order_id]
    return _ok({"order_id": order_id, "customer": order["customer"], "status": "已取消"})
