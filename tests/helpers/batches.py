"""What the tests of batches share."""

import csv
import json

import openpyxl

from tests.helpers.common import action, answer, latest, undated

# A tool file whose `send` leaves a line for each time that it ran.
LOOKUP = """
import os, time
from react_agent import tool

@tool(read_only=True)
def look(key: str) -> str:
    with open("looked", "a") as file:
        file.write(key)
    while os.path.exists(f"hold-{key}"):
        time.sleep(0.01)
    return key.upper()
"""
TOOLS = '''
import os, time
from pathlib import Path
from react_agent import tool

def send(to: str) -> str:
    """Send a letter."""
    with open("sent", "a") as file:
        print(to, file=file)
    while Path(f"hold-{to}").exists():
        Path(f"held-{os.getpid()}").touch()
        time.sleep(0.02)
    return f"sent to {to}"

guarded = tool(send, needs_approval=True)
'''


def asked(messages):
    first = next(each["content"] for each in messages if each["role"] == "user")
    return undated(first).removeprefix("Question: ")


def echo(messages):
    return answer(f"re {asked(messages)}")


def sender(body):
    """Sends one letter to whomever the question names, and answers with what came of it."""
    label, _, text = latest(body["messages"]).partition(": ")
    return answer(text) if label == "Observation" else action("send", to=text)


def questions(folder, *lines, name="in.txt"):
    (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return folder / name


def numbered(count):
    return [f"q{number}" for number in range(count)]


def rows_in(path):
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    head, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(head, row, strict=True)) for row in rows]


def column(path, name):
    return [row[name] for row in rows_in(path)]


def sent(folder):
    return (folder / "sent").read_text().split() if (folder / "sent").exists() else []
