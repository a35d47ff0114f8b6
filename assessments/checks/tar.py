"""A project as a runner receives it. Needs no database."""

import io
import tarfile
import time

from assessments.lib.trees import EXECUTABLE, LINK, Tree


def as_tar(tree: Tree) -> bytes:
    """Files are dated now, so that build tools take them for newer than what set-up built."""
    buffer, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for path, file, content in tree.contents():
            entry = tarfile.TarInfo(path)
            entry.mtime, entry.mode = now, 0o755 if file.mode == EXECUTABLE else 0o644
            if file.mode == LINK:
                entry.type = tarfile.SYMTYPE
                entry.linkname = content.decode(errors="surrogateescape")
            else:
                entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
