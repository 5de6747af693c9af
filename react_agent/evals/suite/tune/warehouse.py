"""仓库的库存与出入库。"""

import copy
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "item": {
        "SK101": {
            "name": "封箱胶带",
            "unit": "卷",
            "stock": 860,
            "bin": "A03",
            "yuan": 4.5,
            "supplier": "G1",
        },
        "SK205": {
            "name": "丁腈手套",
            "unit": "盒",
            "stock": 137,
            "bin": "B12",
            "yuan": 26,
            "supplier": "G2",
        },
        "SK318": {
            "name": "缠绕膜",
            "unit": "卷",
            "stock": 54,
            "bin": "C07",
            "yuan": 38,
            "supplier": "G1",
        },
        "SK422": {
            "name": "安全帽",
            "unit": "顶",
            "stock": 215,
            "bin": "D09",
            "yuan": 19,
            "supplier": "G2",
        },
    },
    "supplier": {
        "G1": {"name": "恒达包装", "contact": "吴海燕", "phone": "13300006245", "lead_days": 6},
        "G2": {"name": "瑞安劳保", "contact": "郑永康", "phone": "18900003719", "lead_days": 14},
    },
}
ARCHIVE = {"SK090": {"name": "纸质打包绳", "retired_on": "2025-11-30", "replaced_by": "SK101"}}
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: 编号 {key} 不存在")
    return row


@tool(read_only=True)
def search_items(name: str, context: ToolContext) -> Row:
    """按名称查在用商品的 SKU。"""
    rows = _data(context)["item"].items()
    hits = [
        {"sku": k, "name": i["name"], "unit": i["unit"]}
        for k, i in rows
        if name.strip() in i["name"]
    ]
    return {"query": name, "total": len(hits), "items": hits}


@tool(read_only=True)
def get_item(sku: str, context: ToolContext) -> Row:
    """按 SKU 查商品的库存、库位、单价和供应商。"""
    if sku.strip().upper() in ARCHIVE:
        raise ToolError("410: 该商品已停用，资料已归档")
    return {"sku": sku, **_get(context, "item", sku)}


@tool(read_only=True)
def get_archive(sku: str) -> Row:
    """查归档资料。"""
    if (row := ARCHIVE.get(sku.strip().upper())) is None:
        raise ToolError("404: 没有这条归档资料")
    return {"sku": sku, **row}


@tool(read_only=True)
def get_supplier(supplier_id: str, context: ToolContext) -> Row:
    """按编号查供应商的联系方式和交货周期。"""
    return {"supplier_id": supplier_id, **_get(context, "supplier", supplier_id)}


@tool
def stock_in(sku: str, quantity: int, context: ToolContext) -> Row:
    """登记入库。"""
    item = _get(context, "item", sku)
    if quantity <= 0:
        raise ToolError("400: 数量必须大于零")
    item["stock"] += quantity
    return {
        "status": "已入库",
        "sku": sku,
        "name": item["name"],
        "quantity": quantity,
        "bin": item["bin"],
    }


@tool
def stock_out(sku: str, quantity: int, department: str, context: ToolContext) -> Row:
    """登记部门领用出库。"""
    item = _get(context, "item", sku)
    if quantity <= 0:
        raise ToolError("400: 数量必须大于零")
    if quantity > item["stock"]:
        raise ToolError(f"409: 库存不足，现有 {item['stock']} {item['unit']}")
    item["stock"] -= quantity
    return {
        "status": "已出库",
        "sku": sku,
        "name": item["name"],
        "quantity": quantity,
        "to": department,
    }


@tool
def move_item(sku: str, to_bin: str, context: ToolContext) -> Row:
    """把商品移到另一个库位。"""
    item = _get(context, "item", sku)
    item["bin"] = to_bin.strip().upper()
    return {"sku": sku, **item}
