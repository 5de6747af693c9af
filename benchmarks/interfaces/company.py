"""The tools and the hook of a made-up freight company. Its data is in the working folder."""

import json
import re
from functools import lru_cache
from pathlib import Path

from react_agent import Hook, Refuse, Tool, ToolContext, tool

PHONE = re.compile(r"\b(1\d\d)\d{4}(\d{4})\b")


def masked(text: str) -> str:
    return PHONE.sub(r"\1****\2", text)


@lru_cache(maxsize=1)
def _shipments(folder: Path) -> dict[str, dict]:
    records = json.loads((folder / "shipments.json").read_bytes())
    return {each["waybill"]: each for each in records}


@tool(read_only=True)
def list_shipments(*, context: ToolContext) -> dict:
    """列出本月的全部运单。"""
    records = list(_shipments(context.workdir).values())
    return {"code": 0, "data": {"total": len(records), "rows": records}}


@tool(read_only=True)
def get_shipment(waybill: str, *, context: ToolContext) -> dict:
    """按运单号查询一票货。"""
    return _shipments(context.workdir)[waybill]


def catalogue(path: Path) -> list[Tool]:
    """A tool for each schema in a file, as an MCP server would give them."""
    return [
        Tool.from_schema(schema, lambda name=schema["name"], **args: f"{name} took {args}")
        for schema in json.loads(path.read_bytes())
    ]


class Privacy(Hook):
    """Keeps telephone numbers out of everything."""

    def before_request(self, messages, context):
        return [each | {"content": masked(each["content"])} for each in messages]

    def before_call(self, call, context):
        return Refuse("不能按手机号查询。") if PHONE.search(str(call.args)) else None

    def after_call(self, call, text, context):
        return masked(text)

    def before_answer(self, text, context):
        return masked(text)
