import os
import stat
import sys
import zlib
from pathlib import Path

import pytest

from react_agent.tools.documents.formats import cache
from tests.helpers.documents import write_word


def cached_files():
    return list(Path(os.environ["REACT_AGENT_HOME"], ".documents").iterdir())


def write_long(path, word):
    write_word(path, {"Rules": f"{word}\n" * 3000})


def test_the_cache_is_private_and_follows_the_file(tmp_path, read):
    path = tmp_path / "a.docx"
    write_long(path, "apples")
    assert "apples" in read("a.docx")
    [entry] = cached_files()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (entry, entry.parent)] == [0o600, 0o700]
    entry.write_text(entry.read_text().replace("apples", "cached"))
    assert "cached" in read("a.docx", offset=500)
    entry.write_text("{damaged")
    assert "apples" in read("a.docx")
    before = path.stat()
    write_long(path, "lemons")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "lemons" in read("a.docx")


def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(cache, "_MOST_BYTES", 250)
    cache.store("old", "x" * 100)
    cache.store("used", "y" * 100)
    for entry in cached_files():
        os.utime(entry, (entry.stat().st_mtime - 60,) * 2)
    cache.load("used")
    cache.store("new", "z" * 100)
    assert [bool(cache.load(key)) for key in ("old", "used", "new")] == [False, True, True]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's memory.")
def test_a_file_that_exhausts_memory_is_too_large_and_spoils_no_other(tmp_path, read):
    """Its page's drawing instructions unpack to four gigabytes."""
    packer = zlib.compressobj()
    first = packer.compress(b" " * 2**24) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(b" " * 2**24) + packer.flush(zlib.Z_FULL_FLUSH)
    stream = first + block * 50
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /Contents [%s] >>" % (b"4 0 R " * 5),
        b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R >>\n")
    write_word(tmp_path / "b.docx", {"Rules": "apples"})
    assert "It is too large" in read("a.pdf")
    assert "apples" in read("b.docx")
