"""公司内部的采购合同台账。"""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

SUPPLIER_FIELDS = ("supplier_code", "name", "contact", "phone", "bank")
SUPPLIERS = [
    ("GYS01", "恒远科技", "沈立群", "13601297458", "招商银行"),
    ("GYS02", "绿洲保洁", "韩秀英", "13910463872", "建设银行"),
    ("GYS03", "博雅广告", "秦朗", "18610935246", "浦发银行"),
]
CONTRACT_FIELDS = ("contract_no", "title", "supplier_code", "amount", "end_date", "owner")
CONTRACTS = [
    ("HT-2611", "服务器维保", "GYS01", 86000, "2027-11-30", "宋佳宁"),
    ("HT-2618", "办公区保洁", "GYS02", 57600, "2027-08-31", "袁斌"),
    ("HT-2703", "打印机租赁", "GYS01", 23400, "2027-09-25", "袁斌"),
    ("HT-2705", "展会搭建", "GYS03", 128000, "2027-10-20", "蒋欣"),
    ("HT-2708", "网络改造", "GYS01", 149000, "2028-01-15", "宋佳宁"),
    ("HT-2709", "宣传片制作", "GYS03", 64500, "2027-12-18", "蒋欣"),
    ("HT-2712", "画册设计", "GYS03", 18700, "2027-08-16", "蒋欣"),
]
DATA: dict[str, dict[str, Row]] = {
    "供应商": {row[0]: dict(zip(SUPPLIER_FIELDS, row, strict=True)) for row in SUPPLIERS},
    "合同": {row[0]: dict(zip(CONTRACT_FIELDS, row, strict=True)) for row in CONTRACTS},
}
_runs: dict[str, dict[str, dict[str, Row]]] = {}


def _table(context: ToolContext, name: str) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _reply(data: Row | list[Row] | None) -> Row:
    if data is None:
        return {"code": 404, "msg": "记录不存在", "data": None}
    return {"code": 200, "data": copy.deepcopy(data)}


def _contract(context: ToolContext, contract_no: str) -> Row:
    if (contract := _table(context, "合同").get(contract_no.strip().upper())) is None:
        raise ToolError("合同不存在")
    return contract


@tool(read_only=True)
def search_supplier(name: str, context: ToolContext) -> Row:
    """按名称搜索供应商。"""
    hits = [
        {key: row[key] for key in ("supplier_code", "name", "contact")}
        for row in _table(context, "供应商").values()
        if name.strip() in row["name"]
    ]
    return _reply(hits)


@tool(read_only=True)
def get_supplier(supplier_code: str, context: ToolContext) -> Row:
    """按供应商编码查询联系人、电话和开户行。"""
    return _reply(_table(context, "供应商").get(supplier_code.strip().upper()))


@tool(read_only=True)
def list_contracts(supplier_code: str, context: ToolContext) -> Row:
    """按供应商编码列出其全部合同的金额（元）和到期日。"""
    code = supplier_code.strip().upper()
    hits = [
        {key: row[key] for key in ("contract_no", "title", "amount", "end_date")}
        for row in _table(context, "合同").values()
        if row["supplier_code"] == code
    ]
    return _reply(hits if code in _table(context, "供应商") else None)


@tool(read_only=True)
def get_contract(contract_no: str, context: ToolContext) -> Row:
    """按合同编号查询详情，含供应商、金额（元）、到期日和经办人。"""
    return _reply(_table(context, "合同").get(contract_no.strip().upper()))


@tool
def request_payment(contract_no: str, amount: int, context: ToolContext) -> Row:
    """为合同发起付款申请，金额单位为元。"""
    contract = _contract(context, contract_no)
    if not 0 < amount <= contract["amount"]:
        raise ToolError("付款金额须大于 0，且不超过合同金额")
    return _reply({"contract_no": contract["contract_no"], "amount": amount, "status": "已提交"})


@tool
def extend_contract(contract_no: str, end_date: str, context: ToolContext) -> Row:
    """把合同延期到新的到期日（YYYY-MM-DD）。"""
    contract = _contract(context, contract_no)
    try:
        day = str(date.fromisoformat(end_date.strip()))
    except ValueError:
        raise ToolError("日期格式应为 YYYY-MM-DD") from None
    if day <= contract["end_date"]:
        raise ToolError("新的到期日必须晚于原到期日")
    contract["end_date"] = day
    return _reply(contract)
