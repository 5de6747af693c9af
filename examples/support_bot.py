"""A support service: a session for each user, refunds that wait for staff, and a typed ticket."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, Header, HTTPException
from pydantic import BaseModel

from react_agent import Agent, Refuse, Result, ToolContext, ToolError, errors, tool

Orders = dict[str, dict[str, Any]]
ORDERS: dict[str, Orders] = {"ann": {"7": {"item": "kettle", "paid": 30}}}  # your database
Reply = dict[str, Any]
FromHeader = Annotated[str, Header(min_length=1, max_length=200)]
Message = Annotated[str, Body(embed=True, pattern=r"\S")]


class Ticket(BaseModel):
    topic: Literal["delivery", "refund", "other"]
    summary: str
    resolved: bool


@tool(read_only=True)
def order(order_id: str, context: ToolContext[Orders]) -> dict[str, Any]:
    """Look up one of the customer's orders."""
    if order_id not in context.deps:
        raise ToolError("The customer has no such order.")
    return context.deps[order_id] | {"refunded": Path(f"refund-{order_id}").exists()}


@tool(needs_approval=True)
def refund(order_id: str, context: ToolContext[Orders]) -> str:
    """Refund one of the customer's orders."""
    found = order(order_id, context)
    if found["refunded"]:
        raise ToolError("That order has been refunded already.")
    Path(f"refund-{order_id}").touch(exist_ok=False)  # your payment service
    return f"Refunded {found['paid']}."


model = os.getenv("REACT_AGENT_MODEL", "qwen:qwen-plus")
agent = Agent(model, tools=[order, refund], store=os.getenv("REACT_AGENT_STORE", "support.db"))
app = FastAPI()  # Put it behind a login that sets the X-User header.


def reply(result: Result) -> Reply:
    return {key: result.to_dict()[key] for key in ("status", "answer", "pending", "run_id")}


@app.post("/chat")
async def chat(x_user: FromHeader, message: Message) -> Reply:
    return reply(await agent.arun(message, session=x_user, deps=ORDERS.get(x_user, {})))


@app.post("/verdicts/{user}/{run_id}")
async def verdict(user: str, run_id: str, x_staff_key: FromHeader, refusal: str = "") -> Reply:
    """Staff approve the waiting refund, or refuse it with a reason."""
    if not secrets.compare_digest(x_staff_key.encode(), os.environ["STAFF_KEY"].encode()):
        raise HTTPException(403, "Only staff decide on refunds.")
    approve = Refuse(refusal) if refusal else True
    orders = ORDERS.get(user, {})
    try:
        return reply(await agent.aresume(run_id, approve=approve, session=user, deps=orders))
    except errors.UsageError as error:
        raise HTTPException(404, str(error)) from None


@app.post("/ticket")
async def ticket(x_user: FromHeader) -> Ticket:
    task = "Write a ticket for this conversation."
    result = await agent.arun(task, session=x_user, tools=[], output=Ticket)
    if result.output is None:
        raise HTTPException(502, f"The model gave up ({result.reason}).")
    return result.output
