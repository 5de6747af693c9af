"""物业的报修与收费。"""

import copy
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "unit": {
        "H101": {"owner": "赵国强", "address": "3栋502", "area_m2": 96, "monthly_yuan_per_m2": 2.5},
        "H102": {"owner": "刘芳", "address": "6栋1201", "area_m2": 133, "monthly_yuan_per_m2": 3.2},
        "H103": {"owner": "马晓东", "address": "8栋304", "area_m2": 78, "monthly_yuan_per_m2": 2.5},
    },
    "bill": {
        "F801": {
            "unit_id": "H101",
            "item": "物业费",
            "month": "2026-03",
            "yuan": 240,
            "status": "待缴",
        },
        "F802": {
            "unit_id": "H101",
            "item": "车位费",
            "month": "2026-03",
            "yuan": 175,
            "status": "待缴",
        },
        "F803": {
            "unit_id": "H101",
            "item": "水费",
            "month": "2026-03",
            "yuan": 63,
            "status": "已缴",
        },
        "F811": {
            "unit_id": "H102",
            "item": "物业费",
            "month": "2026-03",
            "yuan": 425.6,
            "status": "已缴",
        },
        "F812": {
            "unit_id": "H102",
            "item": "水费",
            "month": "2026-03",
            "yuan": 87,
            "status": "待缴",
        },
    },
    "repair": {
        "BX21": {
            "unit_id": "H102",
            "description": "厨房水管漏水",
            "status": "维修中",
            "worker_id": "W7",
        },
        "BX22": {
            "unit_id": "H103",
            "description": "客厅插座没电",
            "status": "已完工",
            "worker_id": "W9",
        },
    },
    "worker": {
        "W7": {"name": "郭大勇", "trade": "水暖", "phone": "13600004172", "shift": "白班"},
        "W9": {"name": "宋立新", "trade": "电工", "phone": "13500008836", "shift": "夜班"},
    },
}
Category = Literal["水暖", "电路", "门窗"]
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: 编号 {key} 不存在")
    return row


@tool(read_only=True)
def search_units(keyword: str, context: ToolContext) -> Row:
    """按业主姓名、门牌或房屋编号查房屋，返回面积和物业费单价。"""
    word, rows = keyword.replace(" ", "").upper().removesuffix("室"), _data(context)["unit"].items()
    hits = [
        {"unit_id": k, **u}
        for k, u in rows
        if any(word in v for v in (k, u["owner"], u["address"]))
    ]
    return {"total": len(hits), "units": hits}


@tool(read_only=True)
def list_bills(unit_id: str, context: ToolContext) -> Row:
    """按房屋编号列出账单。"""
    _get(context, "unit", unit_id)
    rows = _data(context)["bill"].items()
    return {
        "bills": [{"bill_id": k, **b} for k, b in rows if b["unit_id"] == unit_id.strip().upper()]
    }


@tool(read_only=True)
def get_repair(repair_id: str, context: ToolContext) -> Row:
    """查报修单的内容、进度和维修工。"""
    return {"repair_id": repair_id, **_get(context, "repair", repair_id)}


@tool(read_only=True)
def get_worker(worker_id: str, context: ToolContext) -> Row:
    """按工号查维修工的资料。"""
    return {"worker_id": worker_id, **_get(context, "worker", worker_id)}


@tool
def create_repair(unit_id: str, category: Category, description: str, context: ToolContext) -> Row:
    """按房屋编号新建报修单。"""
    _get(context, "unit", unit_id)
    repairs = _data(context)["repair"]
    key = f"BX{21 + len(repairs)}"
    repairs[key] = {
        "unit_id": unit_id,
        "category": category,
        "description": description,
        "status": "待派单",
    }
    return {"repair_id": key, **repairs[key]}


@tool
def record_payment(
    bill_id: str, method: Literal["现金", "微信", "支付宝"], context: ToolContext
) -> Row:
    """登记一张账单已缴费。"""
    bill = _get(context, "bill", bill_id)
    if bill["status"] == "已缴":
        raise ToolError("409: 该账单已缴清，不能重复登记")
    bill.update(status="已缴", method=method)
    return {"bill_id": bill_id, **bill}
