"""Reading what names an MCP server, and deciding whether it may be recorded."""

import subprocess
import sys

import pytest

from react_agent.errors import UsageError
from react_agent.tools.mcp.specs import may_be_recorded, servers_in
from react_agent.tools.mcp.tools import mcp_tools

FILE = """\
```json
{ // 我的服务器
  "mcpServers":\u3000{
    " 天气 ": {"command": " python ", "args": ["天气.py", "http://a/*b*/,]",], /* for now */ },
  },
}
```
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "mcp.json").write_text(FILE, encoding=encoding, newline="\r\n")
    (server,) = servers_in(path)
    assert (server.name, server.command) == ("天气", ("python", "天气.py", "http://a/*b*/,]"))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('{"command": “hush”}', "line 2, column 18.*Replace “"),
        (r'{"command": "C:\Users\hush"}', "line 2.*backslash twice"),
        ('{}, "a": {}', '"a" is given twice'),
        ("{}", 'server "a": give either'),
        ('{"command": "x", "args": "hush"}', '"args" must be a list'),
        ('{"command": "x", "env": {"K": "${NOT_SET_HERE}"}}', "NOT_SET_HERE is not set"),
        ('{"command": "x", "env": {"K": "${input:key}"}}', "only an editor"),
        ('{"url": "ws://hush"}', "URL must look like"),
        ('{"url": "http://127.0.0.1", "headers": {"K": "hush\\nx"}}', "header K must be one line"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, entry, message):
    (path := tmp_path / "mcp.json").write_text(f'{{"mcpServers": {{\n"a": {entry}}}}}')
    with pytest.raises(UsageError, match=message) as failure:
        mcp_tools(path)
    assert "hush" not in str(failure.value)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "is empty"),
        (None, "not this NoneType"),
        ("absent.json", "Cannot read absent.json"),
        ('python "server.py', "Check its quotes"),
        (__file__, "Put its interpreter first"),
        ("no-such-program", "there is no program no-such-program"),
        ({"mcpServers": {"a": {"command": sys.executable, "cwd": "absent"}}}, "no folder absent"),
    ],
)
def test_a_bad_spec_names_the_cause(spec, message):
    with pytest.raises(UsageError, match=message):
        mcp_tools(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "npx -y @modelcontextprotocol/server-filesystem .",
        "python3 -m weather.server",
        "http://127.0.0.1:54321/mcp",
        "/somewhere/secret-keys.json",
    ],
)
def test_plain_specs_are_recorded(spec):
    assert may_be_recorded(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "https://me@example.com/mcp",
        "https://example.com/mcp?k=v",
        "https://example.com/3f9a1c7be2/sse",
        "K=v server",
        "env K=v server",
        "server --api-key word",
        "server -p word",
        "server sk-word",
        "server QwErTyUiOp",
        "server postgres://me:word@db/shop",
        '{"mcpServers": {}}',
    ],
)
def test_what_may_hold_a_secret_is_not_recorded(spec):
    assert not may_be_recorded(spec)


def test_importing_does_not_load_the_sdk():
    program = "import sys, react_agent.cli, react_agent.tools.mcp; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
