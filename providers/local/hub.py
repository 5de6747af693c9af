"""Put a repository's model on disk as GGUF, from Hugging Face or ModelScope."""

import hashlib
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx2
from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from react_agent.errors import RequestError, UnavailableError, UsageError
from react_agent.providers.local.console import agrees, notice, progress, readable
from react_agent.providers.local.convert import SETTINGS
from react_agent.providers.local.files import UNFINISHED, choose, models, need_space, parts
from react_agent.providers.local.purpose import Purpose
from react_agent.support.atomic import replacing
from react_agent.support.language import phrase
from react_agent.support.secrets import mask

_ADVICE = phrase(
    "Set HF_ENDPOINT to a mirror, set REACT_AGENT_HUB=modelscope to use ModelScope, or name a "
    "file you have, as local:/path/to/model.gguf."
)
_HUGGING_FACE = "https://huggingface.co"
_MODELSCOPE = "https://modelscope.cn"
_TIMEOUT = 30  # seconds
_CONVERTED_SHARE = {"Q4_0": 0.35, "Q8_0": 0.55}  # of the size of 16-bit weights


class NetworkError(UnavailableError):
    """The hub cannot be reached or hung up, so asking it for another model would not help."""


class RemoteFile(NamedTuple):
    size: int | None
    sha256: str | None

    def matches(self, path: Path) -> bool:
        """Whether a file on disk has this size and hash, as far as the hub lists them."""
        if self.size not in (None, path.stat().st_size):
            return False
        if not self.sha256:
            return True
        with path.open("rb") as data:
            return hashlib.file_digest(data, "sha256").hexdigest() == self.sha256


class Repository(ABC):
    def __init__(self, name: str, endpoint: str) -> None:
        self.name = name
        self._endpoint = endpoint.rstrip("/")
        with self._explained():
            self.files = {path: file for path, file in self._list().items() if _stays_inside(path)}

    @abstractmethod
    def _list(self) -> dict[str, RemoteFile]: ...

    @abstractmethod
    def _fetch(self, path: str, unfinished: Path) -> Path:
        """Download a file to somewhere in the folder `unfinished`, and return where it is."""

    def size(self, path: str) -> int:
        return self.files[path].size or 0

    def download(self, path: str, folder: Path) -> None:
        """Fetch a file into a folder whose lock the caller holds. It appears once it is checked."""
        unfinished = folder / UNFINISHED
        unfinished.mkdir(parents=True, exist_ok=True)
        with self._explained():
            fetched = self._fetch(path, unfinished)
        try:
            if not self.files[path].matches(fetched):
                raise NetworkError(
                    phrase("{} arrived damaged, and was deleted. Try again. {}", self.name, _ADVICE)
                )
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as draft:
                fetched.replace(draft)
        finally:
            shutil.rmtree(unfinished)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a hub's failure into one of our errors, which says what the user can do."""
        failed = phrase("Cannot download {} from {}", self.name, self._endpoint.rpartition("@")[2])
        try:
            try:
                yield
            except LocalEntryNotFoundError as error:  # It only wraps the real failure.
                raise error.__cause__ or error from None
        except (httpx2.HTTPStatusError, HfHubHTTPError) as error:
            status = error.response.status_code
            if status == 429 or status >= 500:
                raise UnavailableError(
                    phrase("{}: HTTP {}. Try again later. {}", failed, status, _ADVICE)
                ) from error
            raise RequestError(
                phrase(
                    "{}: HTTP {}. Check the name; a private or gated model needs HF_TOKEN. {}",
                    failed,
                    status,
                    _ADVICE,
                )
            ) from error
        except (httpx2.RequestError, httpx2.InvalidURL, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # The disk failed, and not the network.
                raise
            cause = mask(str(error)).rstrip(".") or type(error).__name__
            raise NetworkError(
                phrase(
                    "{}: {}. Check the network and try again. {}", failed, phrase(cause), _ADVICE
                )
            ) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RequestError(
                phrase("{}: the reply is not a model hub's. {}", failed, _ADVICE)
            ) from error


class _HuggingFace(Repository):
    _commit: str | None  # `_list` sets it, so that every file comes from one revision.

    def _list(self) -> dict[str, RemoteFile]:
        if constants.HF_HUB_OFFLINE:
            raise NetworkError(
                phrase("{} is not on disk, and HF_HUB_OFFLINE forbids downloading it.", self.name)
            )
        info = HfApi(self._endpoint).model_info(self.name, files_metadata=True, timeout=_TIMEOUT)
        self._commit = info.sha
        return {
            file.rfilename: RemoteFile(file.size, file.lfs.sha256 if file.lfs else None)
            for file in info.siblings or []
        }

    def size(self, path: str) -> int:
        """Some mirrors list no sizes, and must be asked for each."""
        url = hf_hub_url(self.name, path, revision=self._commit, endpoint=self._endpoint)
        with self._explained():
            return super().size(path) or get_hf_file_metadata(url, timeout=_TIMEOUT).size or 0

    def _fetch(self, path: str, unfinished: Path) -> Path:
        shutil.rmtree(unfinished)  # hf_hub_download makes no use of what a killed download left.
        hf_hub_download(
            self.name, path, revision=self._commit, local_dir=unfinished, endpoint=self._endpoint
        )
        return unfinished / path


class _ModelScope(Repository):
    @property
    def _url(self) -> str:
        return f"{self._endpoint}/api/v1/models/{self.name}/repo"

    def _list(self) -> dict[str, RemoteFile]:
        url = f"{self._url}/files?Revision=master&Recursive=True"
        listed = httpx2.get(url, timeout=_TIMEOUT, follow_redirects=True).raise_for_status().json()
        files = [file for file in listed["Data"]["Files"] if file["Type"] != "tree"]
        return {file["Path"]: RemoteFile(int(file["Size"]), file.get("Sha256")) for file in files}

    def _fetch(self, path: str, unfinished: Path) -> Path:
        # An earlier try is carried on. It is named for the file's version, so two are never joined.
        version = hashlib.sha256(f"{path} {self.files[path]}".encode()).hexdigest()[:12]
        partial = unfinished / version
        partial.touch()
        start = partial.stat().st_size
        size = self.size(path)
        if start == size:
            return partial
        url = f"{self._url}?Revision=master&FilePath={quote(path, '')}"
        headers = {"range": f"bytes={start}-", "accept-encoding": "identity"}
        with httpx2.stream(
            "GET", url, headers=headers, timeout=_TIMEOUT, follow_redirects=True
        ) as response:
            is_resumed = response.raise_for_status().status_code == httpx2.codes.PARTIAL_CONTENT
            with (
                partial.open("ab" if is_resumed else "wb") as out,
                progress(path, size, out.tell()) as bar,
            ):
                for block in response.iter_bytes():
                    bar.update(out.write(block))
        return partial


def _open_repository(name: str) -> Repository:
    hub = os.environ.get("REACT_AGENT_HUB", "").lower() or "huggingface"
    if hub == "huggingface":
        return _HuggingFace(name, os.environ.get("HF_ENDPOINT") or _HUGGING_FACE)
    if hub == "modelscope":
        return _ModelScope(name, os.environ.get("MODELSCOPE_ENDPOINT") or _MODELSCOPE)
    raise UsageError(phrase("REACT_AGENT_HUB must be huggingface or modelscope, not {!r}.", hub))


def fetch(name: str, wanted: str, folder: Path, purpose: Purpose, *, ask: bool) -> Path:
    """Download, and convert if need be, into a folder whose lock the caller holds."""
    repository = _open_repository(name)
    offered = models(repository.files)
    chosen = choose(offered, wanted)
    if chosen:
        _download(repository, parts(chosen), folder, ask=ask)
        return folder / chosen
    if offered:
        raise UsageError(phrase("{} has no {}. It has {}.", name, wanted, ", ".join(offered)))
    if not any(path.endswith(".safetensors") for path in repository.files):
        raise UsageError(
            phrase("{} holds no GGUF or safetensors model. Name a GGUF repository.", name)
        )
    if wanted.upper() not in ("", purpose.quant):
        raise UsageError(
            phrase("{} has no GGUF files, so no {}. Name it alone to convert it.", name, wanted)
        )
    return _convert(repository, folder, purpose, ask=ask)


def _convert(repository: Repository, folder: Path, purpose: Purpose, *, ask: bool) -> Path:
    originals = folder / "source"
    originals.mkdir(exist_ok=True)
    for path in SETTINGS:
        if path in repository.files:
            repository.download(path, originals)
    conversion = purpose.conversion(originals, repository.name)
    missing = [path for path in conversion.weights if path not in repository.files]
    if missing:
        raise UsageError(
            phrase(
                "Cannot convert {}: it has no {!r}. Name a GGUF repository.",
                repository.name,
                missing[0],
            )
        )
    share = _CONVERTED_SHARE[purpose.quant]
    _download(repository, conversion.weights, originals, ask=ask, converted_share=share)
    target = folder / f"{repository.name.partition('/')[2]}-{purpose.quant}.gguf"
    try:
        conversion.write(target, purpose.quant)
    except UsageError:
        shutil.rmtree(originals)  # Otherwise a damaged download would be tried for ever.
        raise
    shutil.rmtree(originals)
    return target


def _download(
    repository: Repository,
    paths: Sequence[str],
    folder: Path,
    *,
    ask: bool,
    converted_share: float = 0,
) -> None:
    """Fetch the files that are not in the folder yet, once their size is shown and agreed to."""
    sizes = {path: repository.size(path) for path in paths}
    missing = [path for path in paths if not (folder / path).exists()]
    total = sum(sizes.values())
    remaining = sum(sizes[path] for path in missing)
    need_space(folder, remaining + int(total * converted_share))
    if missing:
        size = readable(total)
        if remaining < total:
            size = phrase("{} left of {}", readable(remaining), size)
        if ask and not agrees(phrase("Download the model {} ({})?", repository.name, size)):
            raise UsageError(
                phrase(
                    "{} was not downloaded. Name a file you have, as "
                    "local:/path/to/model.gguf, or use a hosted model, such as qwen: with "
                    "DASHSCOPE_API_KEY set.",
                    repository.name,
                )
            )
        notice(phrase("Downloading {} ({}) to {}", repository.name, size, folder))
    for path in missing:
        repository.download(path, folder)


def _stays_inside(path: str) -> bool:
    """Whether a path that a hub lists would be written inside the model's folder, on any system."""
    if "\\" in path or ":" in path or not path.isprintable():
        return False
    return all(step not in ("", "..") for step in path.split("/"))
