"""What a file's name says about its format."""

import mimetypes
from pathlib import PurePath

# An ending that some text format uses too, such as .key, .dat, .obj or .ts, is left out.
_BINARY_ENDINGS = {
    "documents": "pdf doc docx docm dotx dotm wps wpt odt ott odg ofd caj xps pages",
    "books": "epub mobi azw3 djvu chm",
    "workbooks": "xls xlsx xlsm xlsb xlt xltx xltm xlam et ett ods ots numbers",
    "slides and diagrams": "ppt pptx pptm pps ppsx potx dps dpt odp otp vsd vsdx mpp xmind dwg",
    "archives": "zip 7z rar tar gz tgz bz2 tbz2 xz txz zst lz4 lzma br cab iso dmg",
    "programs": "exe dll so dylib msi class jar war apk ipa deb rpm whl pyc wasm bin",
    "databases": "db sqlite sqlite3 duckdb mdb accdb dbf",
    "data": "parquet feather arrow orc avro bson msgpack shp",
    "science": "npy npz pkl pickle joblib h5 hdf5 sav dta rds rdata sas7bdat",
    "models": "pt onnx safetensors gguf",
    "media": "bmp ico webp psd wmf emf jxl wav flac ogg m4a wma aiff avi mkv wmv flv m4v",
    "fonts": "ttf ttc otf woff woff2 eot",
}
_BINARY = {f".{ending}" for endings in _BINARY_ENDINGS.values() for ending in endings.split()}


def binary_ending(name: str) -> str | None:
    """The name's ending, such as .xlsx, if programs will expect a format there that is not text."""
    ending = PurePath(name.rstrip(". ")).suffix.lower()  # Windows drops such dots and spaces.
    return ending if ending in _BINARY or _is_binary_media(ending) else None


def _is_binary_media(ending: str) -> bool:
    # A new table holds only Python's own types, so that every machine gives the same verdict.
    media_type, _ = mimetypes.MimeTypes().guess_type(f"file{ending}", strict=False)
    kind, _, subtype = (media_type or "").partition("/")
    may_be_text = subtype.endswith("+xml") or subtype.startswith("x-")  # as SVG and XPM are
    return kind in ("image", "audio", "video") and not may_be_text
