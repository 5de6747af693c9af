"""诊所的预约。"""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "patient": {
        "P1031": {"name": "王秀兰", "age": 67, "phone": "13800005821", "allergy": "青霉素"},
        "P1046": {"name": "陈志远", "age": 42, "phone": "13900007364", "allergy": "磺胺"},
        "P1072": {"name": "林小雨", "age": 29, "phone": "13700002958", "allergy": "无"},
    },
    "doctor": {
        "D11": {
            "name": "周建华",
            "dept": "内科",
            "title": "主任医师",
            "fee_yuan": 85,
            "room": "306",
        },
        "D12": {
            "name": "孙丽",
            "dept": "皮肤科",
            "title": "主治医师",
            "fee_yuan": 28,
            "room": "215",
        },
        "D15": {
            "name": "何文斌",
            "dept": "口腔科",
            "title": "副主任医师",
            "fee_yuan": 46,
            "room": "412",
        },
    },
    "visit": {
        "Y501": {
            "patient_id": "P1031",
            "doctor_id": "D11",
            "day": "2026-05-12",
            "status": "待就诊",
        },
        "Y502": {
            "patient_id": "P1046",
            "doctor_id": "D15",
            "day": "2026-05-14",
            "status": "待就诊",
        },
        "Y503": {
            "patient_id": "P1031",
            "doctor_id": "D12",
            "day": "2026-05-19",
            "status": "待就诊",
        },
        "Y488": {
            "patient_id": "P1072",
            "doctor_id": "D12",
            "day": "2026-04-23",
            "status": "已就诊",
        },
    },
}
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: 编号 {key} 不存在")
    return row


@tool(read_only=True)
def search_patients(name: str, context: ToolContext) -> Row:
    """按姓名查找患者档案。"""
    hits = [
        {"patient_id": k, **p}
        for k, p in _data(context)["patient"].items()
        if name.strip() in p["name"]
    ]
    return {"total": len(hits), "patients": hits}


@tool(read_only=True)
def search_doctors(keyword: str, context: ToolContext) -> Row:
    """按姓名、科室或编号查医生，返回职称、挂号费和诊室。"""
    word = keyword.strip().upper().removesuffix("医生").removesuffix("大夫")
    rows = _data(context)["doctor"].items()
    hits = [
        {"doctor_id": k, **d} for k, d in rows if any(word in v for v in (k, d["name"], d["dept"]))
    ]
    return {"total": len(hits), "doctors": hits}


@tool(read_only=True)
def list_appointments(patient_id: str, context: ToolContext) -> Row:
    """按患者编号列出预约记录。"""
    _get(context, "patient", patient_id)
    rows, key = _data(context)["visit"].items(), patient_id.strip().upper()
    return {"appointments": [{"appointment_id": k, **v} for k, v in rows if v["patient_id"] == key]}


@tool(read_only=True)
def get_appointment(appointment_id: str, context: ToolContext) -> Row:
    """按预约号查预约详情。"""
    return {"appointment_id": appointment_id, **_get(context, "visit", appointment_id)}


@tool
def book_appointment(patient_id: str, doctor_id: str, day: date, context: ToolContext) -> Row:
    """为患者预约医生，日期格式为 YYYY-MM-DD。"""
    _get(context, "patient", patient_id)
    _get(context, "doctor", doctor_id)
    if date.fromisoformat(str(day)).weekday() == 6:
        raise ToolError("409: 周日停诊")
    visits = _data(context)["visit"]
    key = f"Y{500 + len(visits)}"
    ids = {"patient_id": patient_id.strip().upper(), "doctor_id": doctor_id.strip().upper()}
    visits[key] = {**ids, "day": str(day), "status": "待就诊"}
    return {"appointment_id": key, **visits[key]}


@tool
def cancel_appointment(appointment_id: str, context: ToolContext) -> Row:
    """取消一个预约。"""
    visit = _get(context, "visit", appointment_id)
    if visit["status"] != "待就诊":
        raise ToolError(f"409: 该预约{visit['status']}，不能取消")
    visit["status"] = "已取消"
    return {"appointment_id": appointment_id, **visit}
