import codecs
import json
import subprocess
import sys

import pytest

SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "gbk"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
]
LOAD = """
import json, os
from react_agent.cli.environment import load_env_file
before = set(os.environ)
load_env_file()
print(json.dumps({name: value for name, value in os.environ.items() if name not in before}))
"""


def loaded(folder, data):
    """The variables that a .env file adds. Loading changes the whole process, so it gets one of its own."""
    (folder / ".env").write_bytes(data)
    return json.loads(subprocess.check_output([sys.executable, "-c", LOAD], cwd=folder))


@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_the_env_file_reads_the_same_however_it_was_saved(tmp_path, mark, encoding):
    text = "DEMO_NAME = 小明 \r\n\r\n# 密钥\r\n  export DEMO_KEY=“sk-1”\t\r\n"
    assert loaded(tmp_path, mark + text.encode(encoding)) == {"DEMO_NAME": "小明", "DEMO_KEY": "sk-1"}


def test_a_short_utf8_value_is_not_taken_for_gbk(tmp_path):
    assert loaded(tmp_path, "DEMO_NAME=күн\n".encode()) == {"DEMO_NAME": "күн"}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment is always Unicode")
def test_a_setting_that_the_locale_cannot_hold_is_named(command):
    (command.folder / ".env").write_text("\nDEMO_NAME=小明\n")
    done = command("tools", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert "line 2 of .env: this locale cannot hold it" in done.stderr
