"""The package as users install it, run from elsewhere, beside modules named like our folders."""

import re
import subprocess
import sys
from importlib.metadata import metadata

import pytest

from tests.helpers.common import ROOT, action, answer, last, using
from tests.helpers.model_server import ModelServer

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

PROGRAM = """
import importlib.resources, prompts, providers, react_agent
from react_agent.testing import FakeModel

assert providers.OWN and prompts.OWN and "site-packages" in react_agent.__file__
assert (importlib.resources.files("react_agent") / "py.typed").is_file()
for name in ("index.html", "vendor/temml.min.js", "vendor/Temml.woff2", "vendor/temml.LICENSE"):
    assert (importlib.resources.files("react_agent") / "server" / "page" / name).is_file()
assert list(importlib.resources.files("react_agent").glob("locale/zh/*/*.mo"))
print(react_agent.Agent(FakeModel(["你好！"])).run("你好").answer)
"""


def run(*args, cwd=None):
    return subprocess.run(args, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel_from_sdist(folder):
    run(
        sys.executable, "-m", "build", "--outdir", folder, ROOT
    )  # builds the sdist, then the wheel from it
    return next(folder.glob("*.whl"))


def git_url(folder):
    """What the README installs, with a local repository for its placeholder, and no extras."""
    run("git", "clone", "--quiet", "--bare", ROOT, folder)
    [requirement] = re.findall(r'pip install "(.+ @ .+)"', (ROOT / "README.md").read_text())
    name, extras = re.match(r"(.+)\[(.+)\]", requirement).groups()
    assert set(extras.split(",")) <= set(metadata(name).get_all("Provides-Extra"))
    local = f"file://localhost{folder}"  # Python 3.11's own pip refuses an address with no host.
    address = requirement.replace("https://example.com/react-agent.git", local)
    return address.replace(f"[{extras}]", "")


@pytest.mark.parametrize(
    "source", [git_url, pytest.param(wheel_from_sdist, marks=pytest.mark.slow)]
)
def test_an_installed_copy_answers(tmp_path, source):
    scripts, work = tmp_path / "env" / "bin", tmp_path / "work"
    run(sys.executable, "-m", "venv", scripts.parent)
    run(scripts / "pip", "install", "--quiet", "--no-compile", source(tmp_path / "source"))
    work.mkdir()
    for name in ("providers.py", "prompts.py"):
        (work / name).write_text("OWN = True")

    assert run(scripts / "python", "-c", PROGRAM, cwd=work) == "你好！\n"
    with ModelServer([action("calculator", expression="37593 * 67"), answer("2518731")]) as server:
        assert run(scripts / "react-agent", "37593 * 67?", *using(server), cwd=work) == "2518731\n"
    assert last(server.requests[1]) == "Observation: 2518731"

    for model in ("local", "qianfan-sdk", "dashscope-sdk"):
        done = subprocess.run(
            [scripts / "react-agent", "Hi", "-m", model], cwd=work, capture_output=True, input=b""
        )
        assert done.returncode == 2 and f".[{model.removesuffix('-sdk')}]" in done.stderr.decode()
    (work / "in.txt").write_text("Hi")
    with ModelServer([answer("Hello")]) as server:  # a batch needs no extra
        run(scripts / "react-agent", "batch", "in.txt", "-o", "out.csv", *using(server), cwd=work)
    for extra, line in {
        "documents": f"Hi --docs . {' '.join(using(server))}",
        "postgres": "runs --store postgresql://127.0.0.1:1/agent",
        "server": "serve",
        "xlsx": "batch in.txt -o out.xlsx",
        "temporal": "worker --temporal 127.0.0.1:1",
    }.items():
        done = subprocess.run(
            [scripts / "react-agent", *line.split()], cwd=work, capture_output=True, input=b""
        )
        assert done.returncode == 2 and f".[{extra}]" in done.stderr.decode()
