"""The pinned peers, and the environments that they run in."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "benchmarks"
OURS = "react-agent"
REPLY_TOKENS = 160


@dataclass(frozen=True)
class Peer:
    name: str
    adapter: str
    pins: str
    reply_tokens: int = REPLY_TOKENS
    python: str = sys.executable  # what its environment is made from


PEERS = (
    Peer(
        "LangChain",
        "with_langchain",
        "langchain-classic==1.1.0 langchain-core==1.9.6 langchain-openai==1.8.11 openai==3.76.1",
    ),
    Peer(
        "Qwen-Agent",
        "with_qwen_agent",
        # It imports the last four without declaring them.
        "qwen-agent==0.0.34 openai==3.76.1 "
        "numpy==2.4.6 python-dateutil==4.0.0 soundfile==0.14.0 tqdm==4.70.2",
    ),
    Peer(
        "DSPy", "with_dspy", "dspy==3.5.1", reply_tokens=2 * REPLY_TOKENS
    ),  # its format is wordier
)
# The baselines of `benchmarks.everyday`, whose replies may be longer.
EVERYDAY_TOKENS = 256
NATIVE = Peer("native", "with_native", "httpx==0.28.1", reply_tokens=EVERYDAY_TOKENS)
FORGE = Peer(
    "forge",
    "with_forge",
    "forge-guardrails==0.10.0",
    reply_tokens=EVERYDAY_TOKENS,
    python="python3.12",
)


def python_of(peer: Peer) -> str:
    """The peer's interpreter, installed first unless it already has these pins."""
    folder = CACHE / "envs" / peer.name.lower()
    python, stamp = str(folder / "bin" / "python"), folder / "pins.txt"
    if stamp.exists() and stamp.read_text() == peer.pins:
        return python
    print(f"Installing {peer.pins}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    if uv := shutil.which("uv"):
        create = [uv, "venv", "-q", "--python", peer.python]
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", python]
    else:
        create, install = [peer.python, "-m", "venv"], [python, "-m", "pip", "install", "-q"]
    subprocess.run([*create, str(folder)], check=True)
    subprocess.run([*install, *peer.pins.split()], check=True)
    stamp.write_text(peer.pins)
    return python


def start(command: list[str]) -> "subprocess.Popen[str]":
    """Start an agent's process, without telemetry or the user's keys, proxies and settings."""
    home = CACHE / "home"
    home.mkdir(parents=True, exist_ok=True)
    environment = {
        "PATH": os.environ.get("PATH", ""),
        "HOME": str(home),
        "PYTHONPATH": str(ROOT),
        "PYTHONUTF8": "1",
        "PYTHON_DOTENV_DISABLED": "1",
        "LANGSMITH_TRACING": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
        "OTEL_SDK_DISABLED": "true",
    }
    pipe = subprocess.PIPE
    with (CACHE / "agents.log").open("a") as log:
        return subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            cwd=home,
            env=environment,
            encoding="utf-8",
        )


def line_from(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    if not (line := process.stdout.readline()):
        raise SystemExit(f"{process.args!r} ended early. See {CACHE / 'agents.log'}.")
    return str(line)
