"""A driving school's front desk, in Chinese."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

STUDENT = ("student_id", "name", "licence", "stage", "coach_id", "hours_left", "fee_due_yuan")
STUDENTS = [
    ("S118", "陆思远", "C1", "科目二", "J01", 14, 850),
    ("S126", "姜若琳", "C2", "科目三", "J02", 6, 0),
    ("S134", "韩子墨", "C1", "科目二", "J03", 23, 1260),
    ("S149", "白静怡", "C2", "科目二", "J02", 17, 430),
]
COACHES: list[Row] = [
    {"coach_id": "J01", "name": "罗建平", "years": 19, "hourly_yuan": 135, "site": "青枫训练场"},
    {"coach_id": "J02", "name": "尹秀兰", "years": 11, "hourly_yuan": 160, "site": "望江训练场"},
    {"coach_id": "J03", "name": "崔志刚", "years": 7, "hourly_yuan": 115, "site": "石桥训练场"},
]
LESSON = ("lesson_id", "student_id", "date", "period", "status")
LESSONS = [
    ("K701", "S118", "2026-06-09", "上午", "已预约"),
    ("K702", "S126", "2026-06-03", "下午", "已完成"),
    ("K703", "S126", "2026-06-17", "晚上", "已预约"),
    ("K704", "S149", "2026-06-12", "下午", "已预约"),
]
DATA: dict[str, list[Row]] = {"lessons": [dict(zip(LESSON, x, strict=True)) for x in LESSONS]}
_runs: dict[str, dict[str, list[Row]]] = {}


def _data(context: ToolContext) -> dict[str, list[Row]]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _student_id(student_id: str) -> str:
    if student_id.upper() not in [s[0] for s in STUDENTS]:
        raise ToolError("404: 学员编号不存在")
    return student_id.upper()


@tool(read_only=True)
def find_student(query: str) -> list[Row]:
    """按姓名或编号查询学员档案。"""
    found = [
        dict(zip(STUDENT, s, strict=True)) for s in STUDENTS if query.upper() in " ".join(s[:2])
    ]
    if not found:
        raise ToolError("404: 未找到该学员")
    return found


@tool(read_only=True)
def find_coach(query: str) -> list[Row]:
    """按姓名或编号查询教练的教龄、课时单价和场地。"""
    return [
        c for c in COACHES if query.upper().removesuffix("教练") in f"{c['name']} {c['coach_id']}"
    ]


@tool(read_only=True)
def list_lessons(student_id: str, context: ToolContext) -> list[Row]:
    """列出学员的练车课。"""
    student_id = _student_id(student_id)
    return [x for x in _data(context)["lessons"] if x["student_id"] == student_id]


@tool
def book_lesson(
    student_id: str, day: str, period: Literal["上午", "下午", "晚上"], context: ToolContext
) -> Row:
    """为学员预约练车课，日期格式为 YYYY-MM-DD。"""
    lessons = _data(context)["lessons"]
    try:
        row = (_student_id(student_id), date.fromisoformat(day).isoformat(), period, "已预约")
    except ValueError:
        raise ToolError("400: 日期格式应为 YYYY-MM-DD") from None
    if any(tuple(x.values())[1:] == row for x in lessons):
        raise ToolError("409: 该学员此时段已有预约")
    lessons.append(dict(zip(LESSON, (f"K{701 + len(lessons)}", *row), strict=True)))
    return lessons[-1]


@tool
def cancel_lesson(lesson_id: str, context: ToolContext) -> Row:
    """取消一节练车课。"""
    for lesson in _data(context)["lessons"]:
        if lesson["lesson_id"] == lesson_id.upper():
            if lesson["status"] != "已预约":
                raise ToolError(f"409: 课程{lesson['status']}，不能取消")
            lesson["status"] = "已取消"
            return lesson
    raise ToolError("404: 课程不存在")
