import re

import click

from react_agent.cli import entry

CHINESE = {
    "LANGUAGE": "",
    "LC_ALL": "",
    "LC_MESSAGES": "",
    "LANG": "zh_CN.UTF-8",
    "PYTHONUTF8": "1",
}


def all_commands(command=entry.command, name=""):
    """Every command by the words that name it, such as "runs show". The top one has none."""
    found = {name: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            found |= all_commands(command.get_command(context, each), f"{name} {each}".strip())
    return found


def english_in(text):
    """Each run of English words, leaving out what the reader is to type."""
    text = re.sub(r"`[^`]*`|react-agent[ -~]*|--?[a-z][\w-]*( [a-z]+)?|pip install", "", text)
    return re.findall(r"\b[A-Za-z]{2,} [a-z]{2,}\b(?![-_.=/]\w).*", text)
