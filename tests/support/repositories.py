"""Real git repositories and archives, from files given as {path: (content, mode)}."""

import io
import os
import shutil
import subprocess
import zipfile

from assessments.lib.trees import LINK

GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Sample" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "sample@example.com" for role in ("AUTHOR", "COMMITTER")},
}


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=trunk")

    def git(self, *words):
        options = {"cwd": self.folder, "env": GIT_ENVIRONMENT, "capture_output": True}
        return subprocess.run(["git", *words], check=True, **options).stdout

    def commit(self, files):
        """Make these the only files, and return the commit's id."""
        for entry in self.folder.iterdir():
            if entry.name != ".git":
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for name, (content, mode) in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode == LINK:
                path.symlink_to(content.decode())
            else:
                path.write_bytes(content)
                path.chmod(int(mode[-3:], 8))
        self.git("add", "--all", "--force")
        self.git("commit", "--message=Sample")
        return self.git("rev-parse", "HEAD").decode().strip()


def contents(tree):
    return {path: (content, file.mode) for path, file, content in tree.contents()}


def zipped(texts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in texts.items():
            archive.writestr(path, text)
    return packed.getvalue()
