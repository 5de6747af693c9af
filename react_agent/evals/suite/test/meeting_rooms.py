"""公司内部的会议室预订。"""

import copy
import re
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = "2027-09-08"
ROOM_FIELDS = ("id", "name", "floor", "seats")
ROOMS = [(1, "泰山", 12, 24), (2, "黄山", 15, 8), (3, "峨眉", 17, 36), (4, "武夷", 15, 14)]
STAFF_FIELDS = ("id", "name", "nickname", "dept", "ext")
STAFF = [
    (601, "刘志强", "老刘", "销售部", 8127),
    (602, "张悦", "小张", "人事部", 8346),
    (603, "何文斌", "何工", "研发部", 8572),
    (604, "杨帆", "杨总", "财务部", 8709),
]
BOOKING_FIELDS = ("id", "room_id", "staff_id", "day", "time", "topic")
BOOKINGS = [
    (3301, 1, 601, "2027-09-09", "14:00-15:30", "客户答谢会筹备"),
    (3302, 3, 602, "2027-09-09", "09:30-11:30", "新员工培训"),
    (3303, 2, 603, "2027-09-09", "16:00-17:00", "接口评审"),
    (3304, 4, 604, "2027-09-10", "10:00-11:00", "预算复盘"),
    (3305, 1, 603, "2027-09-10", "13:30-15:00", "版本发布会"),
    (3306, 2, 601, "2027-09-10", "15:00-16:00", "报价讨论"),
    (3307, 3, 604, "2027-09-14", "09:00-12:00", "审计沟通"),
]
ROOM_BY_ID: dict[int, Row] = {row[0]: dict(zip(ROOM_FIELDS, row, strict=True)) for row in ROOMS}
STAFF_BY_ID: dict[int, Row] = {row[0]: dict(zip(STAFF_FIELDS, row, strict=True)) for row in STAFF}
DATA: dict[int, Row] = {row[0]: dict(zip(BOOKING_FIELDS, row, strict=True)) for row in BOOKINGS}
_runs: dict[str, dict[int, Row]] = {}


def _bookings(context: ToolContext) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _page(rows: list[Row], *fields: str) -> Row:
    return {"total": len(rows), "items": [{key: row[key] for key in fields} for row in rows]}


def _day(text: str) -> str:
    try:
        return str(date.fromisoformat(text.strip()))
    except ValueError:
        raise ToolError("日期格式应为 YYYY-MM-DD") from None


@tool(read_only=True)
def list_rooms() -> Row:
    """列出所有会议室及其楼层和座位数。"""
    return _page(list(ROOM_BY_ID.values()), *ROOM_FIELDS)


@tool(read_only=True)
def search_staff(keyword: str) -> Row:
    """按姓名或昵称搜索员工。"""
    wanted = keyword.strip()
    rows = [row for row in STAFF_BY_ID.values() if wanted in f"{row['name']} {row['nickname']}"]
    return _page(rows, "id", "name", "nickname")


@tool(read_only=True)
def get_staff(staff_id: int) -> Row:
    """查询员工的姓名、部门和分机号。"""
    return dict(STAFF_BY_ID.get(staff_id, {"msg": "未找到该员工"}))


@tool(read_only=True)
def list_bookings(day: str, context: ToolContext) -> Row:
    """列出某天（YYYY-MM-DD）的全部预订。"""
    rows = [row for row in _bookings(context).values() if row["day"] == _day(day)]
    return _page(rows, "id", "room_id", "staff_id", "time", "topic")


@tool(read_only=True)
def get_booking(booking_id: int, context: ToolContext) -> Row:
    """按预订号查询预订详情。"""
    return dict(_bookings(context).get(booking_id, {"msg": "未找到该预订"}))


@tool
def book_room(
    room_id: int,
    staff_id: int,
    day: str,
    start: str,
    end: str,
    context: ToolContext,
    topic: str = "会议",
) -> Row:
    """为员工预订会议室，日期为 YYYY-MM-DD，起止时间为 24 小时制 HH:MM。"""
    if room_id not in ROOM_BY_ID or staff_id not in STAFF_BY_ID:
        raise ToolError("会议室或员工不存在")
    if not all(re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", each) for each in (start, end)):
        raise ToolError("时间格式应为 HH:MM")
    if start >= end or _day(day) < TODAY:
        raise ToolError("预订时段无效")
    bookings = _bookings(context)
    for row in bookings.values():
        begins, ends = row["time"].split("-")
        if (row["room_id"], row["day"]) == (room_id, _day(day)) and start < ends and begins < end:
            raise ToolError(f"该会议室 {row['time']} 已被占用")
    booking_id = max([*bookings, *DATA]) + 1
    values = (booking_id, room_id, staff_id, _day(day), f"{start}-{end}", topic)
    bookings[booking_id] = dict(zip(BOOKING_FIELDS, values, strict=True))
    return dict(bookings[booking_id])


@tool
def cancel_booking(booking_id: int, context: ToolContext) -> Row:
    """取消一条预订。"""
    if (booking := _bookings(context).pop(booking_id, None)) is None:
        raise ToolError("未找到该预订")
    return {"id": booking_id, "topic": booking["topic"], "status": "已取消"}
