"""家政公司的阿姨和上门工单。"""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Service = Literal["日常保洁", "深度保洁", "擦玻璃", "收纳整理"]

TODAY = date(2027, 12, 2)
WORKER_FIELDS = ("id", "name", "alias", "hometown", "years", "phone")
WORKERS = [
    ("AY07", "刘春梅", "刘姐", "安徽", 14, "13851729604"),
    ("AY12", "潘玉兰", "潘阿姨", "四川", 9, "15950483317"),
    ("AY15", "田小红", "小田", "河南", 6, "13770658249"),
]
JOB_FIELDS = ("id", "client", "service", "day", "hours", "worker_id")
JOBS = [
    ("GD-5101", "顾明轩", "深度保洁", "2027-12-03", 5, "AY07"),
    ("GD-5102", "叶舒", "日常保洁", "2027-12-03", 2.5, "AY12"),
    ("GD-5103", "钱卫东", "擦玻璃", "2027-12-03", 4, "AY15"),
    ("GD-5104", "陆敏", "收纳整理", "2027-12-04", 7, "AY12"),
    ("GD-5105", "方志远", "日常保洁", "2027-12-04", 3, "AY15"),
    ("GD-5106", "夏岚", "深度保洁", "2027-12-04", 6, "AY07"),
    ("GD-5107", "江涛", "擦玻璃", "2027-12-16", 3, "AY07"),
]
RATES = {"日常保洁": (45, 2), "深度保洁": (72, 4), "擦玻璃": (58, 2), "收纳整理": (96, 3)}
WORKER_BY_ID: dict[str, Row] = {
    row[0]: dict(zip(WORKER_FIELDS, row, strict=True)) for row in WORKERS
}
DATA: dict[str, Row] = {row[0]: dict(zip(JOB_FIELDS, row, strict=True)) for row in JOBS}
_runs: dict[str, dict[str, Row]] = {}


def _jobs(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _require(table: dict[str, Row], key: str) -> Row:
    if (row := table.get(key.strip().upper())) is None:
        raise ToolError(f"编号 {key} 不存在")
    return row


@tool(read_only=True)
def search_workers(keyword: str) -> list[Row]:
    """按姓名或称呼搜索阿姨。"""
    return [
        {key: row[key] for key in ("id", "name", "alias")}
        for row in WORKER_BY_ID.values()
        if keyword.strip() in f"{row['name']} {row['alias']}"
    ]


@tool(read_only=True)
def get_worker(worker_id: str) -> Row | str:
    """按编号查询阿姨的籍贯、从业年数和电话。"""
    row = WORKER_BY_ID.get(worker_id.strip().upper())
    return dict(row) if row else "没有这个编号的阿姨"


@tool(read_only=True)
def list_jobs(day: date, context: ToolContext) -> list[Row]:
    """列出某天的上门工单。"""
    return [
        {key: value for key, value in row.items() if key != "day"}
        for row in _jobs(context).values()
        if row["day"] == str(day)
    ]


@tool(read_only=True)
def get_job(job_id: str, context: ToolContext) -> Row | str:
    """按工单号查询工单详情。"""
    row = _jobs(context).get(job_id.strip().upper())
    return dict(row) if row else "没有这个工单"


@tool(read_only=True)
def get_rate(service: Service) -> Row:
    """查询某项服务每小时的价格（元）和起订小时数。"""
    price, min_hours = RATES[service]
    return {"service": service, "price_per_hour": price, "min_hours": min_hours}


@tool
def assign_worker(job_id: str, worker_id: str, context: ToolContext) -> Row:
    """把工单改派给另一位阿姨。"""
    job = _require(_jobs(context), job_id)
    job["worker_id"] = _require(WORKER_BY_ID, worker_id)["id"]
    return dict(job)


@tool
def reschedule_job(job_id: str, day: date, context: ToolContext) -> Row:
    """修改工单的上门日期。"""
    job = _require(_jobs(context), job_id)
    if day < TODAY:
        raise ToolError("上门日期不能早于今天")
    job["day"] = str(day)
    return dict(job)
