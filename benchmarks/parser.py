"""Times the parser on replies of 100 kB and 1 MB, fed four characters at a time.

Linear time shows as a ratio near 10. Run: python benchmarks/parser.py
"""

import sys
import time

from react_agent.protocols.parser import PlanReader, ReactReader
from react_agent.protocols.quoting import quote
from react_agent.run.reading import Reader
from react_agent.toolkit.toolbox import Toolbox

CHUNK = 4
SIZES = (100_000, 1_000_000)
WORST_RATIO = 20

ANSWER = "Thought: Ready.\nFinal Answer: "
CALL = "Action: save\nAction Input: "
IN_TAGS = "<function=save>\n<parameter=text>\n"
# Each reply is a start, a part that is repeated, and an end.
REPLIES = {
    "long answer": (ANSWER, "The tide turns at six, and again at noon.\n", ""),
    "long Chinese answer": (ANSWER, "潮水六点转向，中午再转一次。\n", ""),
    "long argument": (CALL + '{"text": "', 'He said \\"six\\".\\n', '"}'),
    "long thought": ("Thought: ", "The tide may turn at six.\n", "Final Answer: Six."),
    "long reasoning": ("<think>", "Action: save\nObservation: no\n", "</think>Six."),
    "long plan": ('{"action": {"name": "save", "args": {"text": "', "six and noon ", '"}}}'),
    "one endless line": (CALL, "six and noon ", ""),
    "labels": ("", "Thought: a\nAction: None\n", ""),
    "labels in an answer": (ANSWER, "Question: a\nAnswer: b\n", ""),
    "braces": ("", '{"a"} {', ""),
    "nesting": (CALL, '{"a": [', ""),
    "quotes": (CALL + '{"text": "', 'a"', ""),
    "backticks": (ANSWER, "`a``\n```\n", ""),
    "asterisks": (ANSWER + "a\n", "*", ""),
    "spaces": (CALL + "a", " ", "b"),
    "blank lines": (ANSWER + "a", "\n", "b"),
    "tags": (ANSWER, "a <think> b <|", ""),
    "long value in tags": (IN_TAGS, "six and noon\n", "</parameter>\n</function>"),
    "closing tags": (IN_TAGS, "</parameter> a ", "</parameter>\n</function>"),
    "opening tags": ("<tool_call>", "<save><a>", ""),
    "endless calls": (
        "",
        '<tool_call>{"name": "save", "arguments": {"text": "a"}}</tool_call>\n',
        "",
    ),
    "a tool's name": (ANSWER, "You can save it, or [save](a) it. ", ""),
    "quoted calls": ("", 'See\n```\n<save text="a"/>\n```\nand so on.\n', ""),
    "backslashes": (CALL + '{"text": "', "C:\\new\\table.txt \\frac ", '"}'),
    "paths": (CALL + '{"text": "', "git add .\\ngit ", '"}'),
}


def save(text: str) -> None:
    """Save a text."""


def seconds_to_read(reader: Reader, reply: str) -> float:
    start = time.process_time()
    for at in range(0, len(reply), CHUNK):
        reader.feed(reply[at : at + CHUNK])
    reader.finish()
    return time.process_time() - start


def main() -> int:
    tools = Toolbox([save])
    worst = 0.0
    print(f"{'reply':22}{'100 kB':>10}{'1 MB':>10}{'ratio':>7}{'per chunk':>12}{'quote 1 MB':>12}")
    for name, (start, part, end) in REPLIES.items():
        reader = PlanReader if "plan" in name else ReactReader
        texts = [start + part * (size // len(part.encode())) + end for size in SIZES]
        seconds_to_read(reader(tools), start + part + end)  # compiles the patterns
        small, large = (seconds_to_read(reader(tools), text) for text in texts)
        before = time.process_time()
        quote(texts[1])
        quoting = time.process_time() - before
        each = large / (len(texts[1]) / CHUNK) * 1e6
        print(
            f"{name:22}{small:9.3f}s{large:9.3f}s{large / small:7.1f}{each:9.1f} µs{quoting:11.3f}s"
        )
        worst = max(worst, large / small)
    return int(worst > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
