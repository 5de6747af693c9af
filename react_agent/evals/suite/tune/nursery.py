"""苗圃的苗木库存与订单。"""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

_PLANTS = {
    sku: dict(zip(("name", "price", "stock", "plot_id"), row, strict=True))
    for sku, *row in [
        ("MM-101", "桂花", 85, 340, "A1"),
        ("MM-102", "红枫", 128, 96, "A2"),
        ("MM-103", "月季", 16, 1250, "B1"),
        ("MM-104", "绣球", 32, 470, "B1"),
        ("MM-105", "罗汉松", 560, 18, "A2"),
        ("MM-106", "紫薇", 74, 215, "A1"),
    ]
}
_PLOTS = {
    "A1": {"keeper": "孙桂兰", "area_mu": 12.5, "last_watered": "2027-09-09"},
    "A2": {"keeper": "马长顺", "area_mu": 8.3, "last_watered": "2027-09-07"},
    "B1": {"keeper": "何春梅", "area_mu": 4.6, "last_watered": "2027-09-10"},
}
_CUSTOMERS = {
    "KH01": {"name": "周国强", "alias": "老周", "company": "青禾园林"},
    "KH02": {"name": "李文博", "alias": "小李", "company": "半亩花店"},
    "KH03": {"name": "吴海燕", "alias": "吴姐", "company": "锦湖物业"},
}
_ORDERS = {
    order_no: dict(zip(("customer_id", "plant", "quantity", "ship_date"), row, strict=True))
    for order_no, *row in [
        ("DD2701", "KH01", "桂花", 45, "2027-09-20"),
        ("DD2702", "KH02", "月季", 160, "2027-09-13"),
        ("DD2703", "KH01", "红枫", 26, "2027-09-14"),
        ("DD2704", "KH03", "紫薇", 38, "2027-09-23"),
        ("DD2705", "KH01", "绣球", 120, "2027-09-27"),
        ("DD2706", "KH02", "绣球", 55, "2027-09-18"),
        ("DD2707", "KH02", "桂花", 12, "2027-09-24"),
    ]
}
_TODAY = date(2027, 9, 11)
_runs: dict[str, Row] = {}


def _table(context: ToolContext, name: str) -> dict[str, Row]:
    fresh = {"plants": _PLANTS, "orders": _ORDERS}
    table: dict[str, Row] = _runs.setdefault(context.run_id, copy.deepcopy(fresh))[name]
    return table


def _code(text: str) -> str:
    return text.strip().upper()


def _ship_date(text: str) -> str:
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        raise ToolError("日期格式应为 YYYY-MM-DD") from None
    if day < _TODAY:
        raise ToolError("发货日期不能早于今天")
    return str(day)


def _take_stock(context: ToolContext, sku: str, quantity: int) -> Row:
    if (plant := _table(context, "plants").get(_code(sku))) is None:
        raise ToolError("苗木编码不存在")
    if quantity < 1:
        raise ToolError("数量至少为 1")
    if quantity > plant["stock"]:
        raise ToolError(f"库存不足：{plant['name']}仅剩 {plant['stock']} 株")
    plant["stock"] -= quantity
    return plant


@tool(read_only=True)
def search_plants(context: ToolContext, keyword: str = "") -> list[Row] | str:
    """按名称搜索苗木的编码和单价（元/株），不填则列出全部。"""
    hits = [
        {"sku": sku, "name": plant["name"], "price": plant["price"]}
        for sku, plant in _table(context, "plants").items()
        if _code(keyword) in f"{sku} {plant['name']}"
    ]
    return hits or "未找到相关苗木"


@tool(read_only=True)
def get_plant(sku: str, context: ToolContext) -> Row | str:
    """按编码查询苗木的单价、可售库存（株）和所在地块。"""
    plant = _table(context, "plants").get(_code(sku))
    return {"sku": _code(sku), **plant} if plant else "未找到该苗木编码"


@tool(read_only=True)
def get_plot(plot_id: str) -> Row | str:
    """查询地块的养护负责人、面积（亩）和上次浇水日期。"""
    plot = _PLOTS.get(_code(plot_id))
    return {"plot_id": _code(plot_id), **plot} if plot else "未找到该地块"


@tool(read_only=True)
def search_customers(keyword: str) -> list[Row] | str:
    """按姓名、称呼或单位搜索客户。"""
    hits = [
        {"customer_id": key, **customer}
        for key, customer in _CUSTOMERS.items()
        if _code(keyword) in " ".join([key, *customer.values()])
    ]
    return hits or "未找到相关客户"


@tool(read_only=True)
def list_orders(customer_id: str, context: ToolContext) -> list[Row] | str:
    """列出某位客户待发货的订单。"""
    if _code(customer_id) not in _CUSTOMERS:
        return "未找到该客户编号"
    return [
        {"order_no": key, **{name: order[name] for name in ("plant", "quantity", "ship_date")}}
        for key, order in _table(context, "orders").items()
        if order["customer_id"] == _code(customer_id)
    ]


@tool
def create_order(
    customer_id: str, sku: str, quantity: int, ship_date: str, context: ToolContext
) -> Row:
    """为客户下单，发货日期格式为 YYYY-MM-DD。"""
    if _code(customer_id) not in _CUSTOMERS:
        raise ToolError("客户编号不存在")
    day = _ship_date(ship_date)
    plant = _take_stock(context, sku, quantity)
    orders = _table(context, "orders")
    order_no = f"DD{2701 + len(orders)}"
    orders[order_no] = {
        "customer_id": _code(customer_id),
        "plant": plant["name"],
        "quantity": quantity,
        "ship_date": day,
    }
    return {"order_no": order_no, **orders[order_no]}


@tool
def reschedule_order(order_no: str, ship_date: str, context: ToolContext) -> Row:
    """修改订单的发货日期（YYYY-MM-DD）。"""
    if (order := _table(context, "orders").get(_code(order_no))) is None:
        raise ToolError("订单不存在")
    order["ship_date"] = _ship_date(ship_date)
    return {"order_no": _code(order_no), **order}


@tool
def report_loss(sku: str, quantity: int, context: ToolContext) -> Row:
    """登记枯死或损坏的苗木，并从库存中扣除。"""
    plant = _take_stock(context, sku, quantity)
    return {"sku": _code(sku), "lost": quantity, "stock": plant["stock"]}
