"""Real sandboxes for tests, and task folders to try in them."""

import io
import shutil
import subprocess
import tarfile
import uuid
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

MANIFEST = """\
format = 1
title = "Settle up (sample)"
duration_minutes = 120

[checks]
command = "python3 -m pytest --junitxml=report.xml"
report = "report.xml"

[[requirements]]
name = "Refunds"
tests = ["*refund*"]

[[clarifications]]
topic = "Who gets the odd penny?"
answer = "The largest remainder, then by name."
"""
TASK = {
    "task.toml": MANIFEST,
    "brief.md": "Finish `half`. No £0.01 may be lost.\n",
    "guide.md": "Watch for the rounding of refunds.\n",
    "starter/tab.py": "def half(amount):\n    return amount // 2\n",
    "starter/test_tab.py": "from tab import half\ndef test_even(): assert half(8) == 4\n",
    "hidden/test_secret.py": "from tab import half\ndef test_refund(): assert half(-5) == -2\n",
    "solution/tab.py": "def half(amount):\n    return int(amount / 2)  # toward zero\n",
}


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def write_task(folder, changes=None):
    """The sample task. A change of None leaves the file out."""
    for name, content in (TASK | (changes or {})).items():
        if content is not None:
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return packed.getvalue()


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


@contextmanager
def busybox_image():
    """Built from the machine's static busybox, so that no registry is needed."""
    busybox = Path(shutil.which("busybox"))
    applets = subprocess.check_output([busybox, "--list"], text=True).split()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        archive.add(busybox, "bin/busybox")
        for applet in set(applets) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
    name = f"localhost/hermes-test-{uuid.uuid4().hex[:8]}"
    command = ["podman", "import", "--quiet", "--change", "ENV PATH=/bin", "-", name]
    subprocess.run(command, input=packed.getvalue(), capture_output=True, check=True)
    try:
        yield name
    finally:
        subprocess.run(["podman", "rmi", name], capture_output=True, check=False)
