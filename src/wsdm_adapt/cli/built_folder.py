"""A static site's folder, as `wsdm-adapt build` reads and changes it."""

import mimetypes
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.codings import CorruptBodyError, Decoder, Encoder, find_coding
from wsdm_adapt.ingest.crawl.answers import extend_within_limit
from wsdm_adapt.text.built_blocks import without_built_blocks

_CODINGS_BY_SUFFIX = {".gz": "gzip", ".br": "br", ".zst": "zstd"}


def is_html(file: Path) -> bool:
    """Return whether a file is taken for a page. One whose name tells no type may be."""
    kind, coding = mimetypes.guess_type(file.name)
    return coding is None and kind in (None, "text/html")


def walk(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """Yield every file, folder and symlink that is not hidden. No symlink is followed."""
    entries = []
    with suppress(OSError), os.scandir(folder) as found:
        entries = [entry for entry in found if _is_public(entry.name)]
    for entry in sorted(entries, key=lambda entry: entry.name):
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path)


def _is_public(name: str) -> bool:
    return not name.startswith(".") or name == ".well-known"


def replace_file(file: Path, content: bytes) -> None:
    """Replace a file in one step, so that a server sends either the old one or the new."""
    handle, name = tempfile.mkstemp(prefix=".wsdm-adapt-", dir=file.parent)
    draft, status = Path(name), file.stat()
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(content)
        # Only root may give a file away, and only root would otherwise take it from its owner.
        with suppress(PermissionError):
            os.chown(draft, status.st_uid, status.st_gid)
        shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def update_compressed_copies(file: Path, content: bytes) -> list[Path]:
    """Make each copy such as page.html.gz hold `content`. Return those that had to be left.

    A copy is left if it is a symlink, cannot be read, or differs by more than a block.
    """
    left = []
    for suffix, name in _CODINGS_BY_SUFFIX.items():
        copy = file.with_name(file.name + suffix)
        if copy.is_file() and (copy.is_symlink() or not _update_copy(copy, name, content)):
            left.append(copy)
    return left


def _update_copy(copy: Path, coding_name: str, content: bytes) -> bool:
    if (coding := find_coding(coding_name)) is None:
        return False
    held = bytearray()
    try:
        extend_within_limit(held, Decoder(coding).decode(copy.read_bytes(), last=True))
    except (CorruptBodyError, AdaptError):
        return False
    if held != content:
        if without_built_blocks(bytes(held)) != without_built_blocks(content):
            return False
        replace_file(copy, Encoder(coding, b"").encode(content, last=True))
    return True
