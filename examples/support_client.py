"""Plays a customer and a member of staff, and changes server at each request."""

import os
import sys

import httpx

first, second = sys.argv[1:]
customer = {"X-User": "ann"}
staff = {"X-Staff-Key": os.environ["STAFF_KEY"]}


def post(url, headers, **body):
    response = httpx.post(url, headers=headers, json=body, timeout=600, trust_env=False)
    return response.raise_for_status().json()


reply = post(f"{first}/chat", customer, message="What did I buy in order 7?")
print("First server: ", reply["answer"])

reply = post(f"{second}/chat", customer, message="It is broken. Please refund it.")
print("Second server:", reply["pending"] or reply["answer"])

if reply["status"] == "needs_approval":
    reply = post(f"{first}/verdicts/ann/{reply['run_id']}", staff)
    print("First server: ", reply["answer"])

print("Second server:", post(f"{second}/ticket", customer))
