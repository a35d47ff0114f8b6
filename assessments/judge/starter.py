"""Reads single files from an assessment's starter archive, in memory. Nothing is unpacked."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterable

MAX_FILE_BYTES = 1_000_000


def read_file(archive: bytes, path: str) -> str | None:
    """None if the archive lacks the file or is damaged, or the file is binary or too large."""
    try:
        data = _from_zip(archive, path) if archive[:2] == b"PK" else _from_tar(archive, path)
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        OSError,
        RuntimeError,
    ):
        return None
    if data is None or len(data) > MAX_FILE_BYTES or b"\0" in data:
        return None
    return data.decode(errors="replace")


def _from_zip(archive: bytes, path: str) -> bytes | None:
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        name = _member((name for name in opened.namelist() if not name.endswith("/")), path)
        if name is None:
            return None
        with opened.open(name) as file:
            return file.read(MAX_FILE_BYTES + 1)


def _from_tar(archive: bytes, path: str) -> bytes | None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        name = _member((member.name for member in opened if member.isfile()), path)
        file = opened.extractfile(name) if name else None
        return file.read(MAX_FILE_BYTES + 1) if file else None


def _member(names: Iterable[str], path: str) -> str | None:
    """Archives often wrap the project in one folder, which a diff's paths leave out."""
    members = {name.removeprefix("./"): name for name in names if not name.startswith("__MACOSX/")}
    tops = {name.partition("/")[0] for name in members}
    wrapped = members.get(f"{tops.pop()}/{path}") if len(tops) == 1 else None
    return members.get(path) or wrapped
