"""Put a hub repository's model on disk as GGUF."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.providers.local.choose import choose, models, parts
from react_agent.providers.local.console import agrees, notice, readable
from react_agent.providers.local.convert import SETTINGS, Conversion
from react_agent.providers.local.disk import need_space
from react_agent.providers.local.hub import Repository, open_repository

_CONVERTED_SHARE = 0.35  # of the size of 16-bit weights


def fetch(name: str, wanted: str, folder: Path, *, ask: bool) -> Path:
    """Download, and convert if need be, into a folder whose lock the caller holds."""
    repository = open_repository(name)
    offered = models(repository.files)
    if chosen := choose(offered, wanted):
        _download(repository, parts(chosen), folder, ask=ask)
        return folder / chosen
    if offered:
        raise UsageError(f"{name} has no {wanted}. It has {', '.join(offered)}.")
    if not any(path.endswith(".safetensors") for path in repository.files):
        raise UsageError(f"{name} holds no GGUF or safetensors model. Name a GGUF repository.")
    if wanted.upper() not in ("", "Q4_0"):
        raise UsageError(f"{name} has no GGUF files, so no {wanted}. Name it alone to convert it.")
    return _convert(repository, folder, ask=ask)


def _convert(repository: Repository, folder: Path, *, ask: bool) -> Path:
    source = folder / "source"
    source.mkdir(exist_ok=True)
    for path in SETTINGS:
        if path in repository.files:
            repository.download(path, source)
    conversion = Conversion(source, repository.name)
    if missing := [path for path in conversion.weights if path not in repository.files]:
        raise UsageError(
            f"Cannot convert {repository.name}: it has no {missing[0]!r}. Name a GGUF repository."
        )
    _download(repository, conversion.weights, source, ask=ask, converting=True)
    target = folder / f"{repository.name.partition('/')[2]}-Q4_0.gguf"
    try:
        conversion.write(target)
    except UsageError:
        shutil.rmtree(source)  # Otherwise a damaged download would be tried for ever.
        raise
    shutil.rmtree(source)
    return target


def _download(
    repository: Repository, paths: Sequence[str], folder: Path, *, ask: bool, converting: bool = False
) -> None:
    """Fetch the files that are not in the folder yet, once their size has been shown and agreed to."""
    sizes = {path: repository.size(path) for path in paths}
    missing = [path for path in paths if not (folder / path).exists()]
    total, remaining = sum(sizes.values()), sum(sizes[path] for path in missing)
    need_space(folder, remaining + (int(total * _CONVERTED_SHARE) if converting else 0))
    if missing:
        size = readable(total) if remaining == total else f"{readable(remaining)} left of {readable(total)}"
        if ask and not agrees(f"Download the model {repository.name} ({size})?"):
            raise UsageError(
                f"{repository.name} was not downloaded. Name a file you have, as local:/path/to/model.gguf, "
                "or use a hosted model, such as qwen: with DASHSCOPE_API_KEY set."
            )
        notice(f"Downloading {repository.name} ({size}) to {folder}")
    for path in missing:
        repository.download(path, folder)
