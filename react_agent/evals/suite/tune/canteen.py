"""学校食堂的菜单、饭卡与食材库存。"""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

_STUDENTS: dict[int, Row] = {
    7103: {"name": "张子涵", "class": "初一3班", "balance": 46.5, "status": "正常"},
    7218: {"name": "刘思远", "class": "初一2班", "balance": 132.8, "status": "正常"},
    8126: {"name": "林雨桐", "class": "初二1班", "balance": 87.3, "status": "正常"},
    8409: {"name": "黄浩然", "class": "初二4班", "balance": 19.6, "status": "正常"},
    9135: {"name": "郑可欣", "class": "初三1班", "balance": 204.2, "status": "正常"},
}
_SPENDING = {
    7103: [("2027-11-08", "午餐", 12.0), ("2027-11-09", "早餐", 5.5), ("2027-11-09", "午餐", 14.0)],
    7218: [
        ("2027-11-08", "早餐", 4.5),
        ("2027-11-08", "午餐", 13.0),
        ("2027-11-09", "午餐", 15.5),
        ("2027-11-10", "早餐", 6.5),
    ],
    8409: [("2027-11-08", "午餐", 16.0), ("2027-11-09", "早餐", 3.0), ("2027-11-09", "午餐", 17.5)],
}
_MENUS = {
    ("2027-11-10", "早餐"): [("鲜肉包", 2.0, 1), ("小米粥", 1.5, 1), ("茶叶蛋", 1.5, 2)],
    ("2027-11-10", "午餐"): [("宫保鸡丁", 8.5, 1), ("麻婆豆腐", 4.5, 2), ("清炒菠菜", 3.0, 3)],
    ("2027-11-11", "早餐"): [("葱油饼", 2.5, 1), ("豆浆", 1.5, 2), ("馄饨", 5.0, 3)],
    ("2027-11-11", "午餐"): [
        ("番茄炒蛋", 4.5, 2),
        ("糖醋排骨", 12.5, 1),
        ("土豆牛腩", 13.5, 4),
        ("手撕包菜", 3.5, 3),
        ("香菇滑鸡", 9.0, 1),
    ],
    ("2027-11-12", "早餐"): [("烧卖", 3.0, 1), ("南瓜粥", 1.5, 2), ("煮玉米", 2.5, 2)],
    ("2027-11-12", "午餐"): [("红烧带鱼", 9.5, 4), ("鱼香肉丝", 7.5, 1), ("蒜蓉生菜", 3.0, 3)],
}
_STOCK: dict[int, Row] = {
    21: {"name": "大米", "kg": 640, "supplier": "丰穗粮油"},
    22: {"name": "面粉", "kg": 185, "supplier": "金麦坊"},
    23: {"name": "土豆", "kg": 92, "supplier": "绿源农场"},
    24: {"name": "鸡蛋", "kg": 58, "supplier": "南坡禽业"},
}
_runs: dict[str, dict[str, dict[int, Row]]] = {}


def _table(context: ToolContext, name: str) -> dict[int, Row]:
    fresh = {"students": _STUDENTS, "stock": _STOCK}
    return _runs.setdefault(context.run_id, copy.deepcopy(fresh))[name]


def _student(context: ToolContext, student_id: int) -> Row:
    if (student := _table(context, "students").get(student_id)) is None:
        raise ToolError(f"学号 {student_id} 不存在")
    return student


def _listing(rows: list[Row]) -> Row:
    return {"count": len(rows), "list": rows}


@tool(read_only=True)
def search_students(name: str, context: ToolContext) -> Row:
    """按姓名搜索学生，返回学号和班级。"""
    return _listing(
        [
            {"student_id": key, "name": student["name"], "class": student["class"]}
            for key, student in _table(context, "students").items()
            if name.strip() in student["name"]
        ]
    )


@tool(read_only=True)
def get_card(student_id: int, context: ToolContext) -> Row:
    """查询学生饭卡的余额（元）和状态。"""
    return {"student_id": student_id, **_student(context, student_id)}


@tool(read_only=True)
def list_spending(student_id: int, context: ToolContext) -> Row:
    """列出学生本周的饭卡消费记录（元）。"""
    _student(context, student_id)
    rows = _SPENDING.get(student_id, [])
    return _listing([{"date": day, "meal": meal, "amount": amount} for day, meal, amount in rows])


@tool(read_only=True)
def get_menu(day: date, meal: Literal["早餐", "午餐"] = "午餐") -> Row:
    """查询某天某一餐的菜品、价格（元）和售卖窗口。"""
    rows = _MENUS.get((str(day), meal), [])
    return _listing([{"dish": dish, "price": price, "window": at} for dish, price, at in rows])


@tool(read_only=True)
def query_stock(context: ToolContext, keyword: str | None = None) -> Row:
    """查询食材的库存（千克）和供应商，可按名称筛选。"""
    rows = _table(context, "stock").items()
    wanted = (keyword or "").strip()
    return _listing([{"item_id": key, **item} for key, item in rows if wanted in item["name"]])


@tool
def recharge_card(student_id: int, amount: float, context: ToolContext) -> Row:
    """给学生饭卡充值（元）。"""
    student = _student(context, student_id)
    if student["status"] != "正常":
        raise ToolError("饭卡已挂失，不能充值")
    if not 0 < amount <= 500:
        raise ToolError("单次充值须大于 0 元且不超过 500 元")
    student["balance"] = round(student["balance"] + amount, 2)
    return {"success": True, "student_id": student_id, "balance": student["balance"]}


@tool
def report_card_lost(student_id: int, context: ToolContext) -> Row:
    """挂失学生的饭卡。"""
    _student(context, student_id)["status"] = "已挂失"
    return {"success": True, "student_id": student_id, "status": "已挂失"}


@tool
def stock_in(item_id: int, kg: float, context: ToolContext) -> Row:
    """登记食材入库，重量单位为千克。"""
    if (item := _table(context, "stock").get(item_id)) is None:
        raise ToolError(f"食材编号 {item_id} 不存在")
    if kg <= 0:
        raise ToolError("入库重量必须大于 0")
    item["kg"] += kg
    return {"success": True, "name": item["name"], "added_kg": kg, "total_kg": item["kg"]}
