"""A candidate's project folder, with the set-up script as the server gives it."""

import io
import os
import signal
import stat
import subprocess
import sys
import tarfile
import zipfile
from functools import partial

import httpx

from assessments.diffs.parser import parse_diff

# Candidates may have an older Python than Hermes needs.
PYTHON = os.getenv("HERMES_TEST_SCRIPT_PYTHON", sys.executable)
GIT_SETTINGS = "[user]\nname = Sample\nemail = a@example.com\n[init]\ndefaultBranch = main\n"


class Folder:
    def __init__(self, root, url):
        self.path, self.home, self.url = root / "my project", root / "home", url
        self.path.mkdir()
        self.home.mkdir()
        (root / "gitconfig").write_text(GIT_SETTINGS)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "GIT_CONFIG_GLOBAL": str(root / "gitconfig"),
        }
        self.launch = [PYTHON, "-I", "-S"]
        script = httpx.get(f"{url}/c/hermes_setup.py", trust_env=False, timeout=60)
        self.write("hermes_setup.py", script.content)

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file())
        named = {path.relative_to(self.path).as_posix(): path for path in found}
        return {name: path.read_bytes() for name, path in named.items() if name[:5] != ".git/"}

    def spawn(self, command, below="."):
        return subprocess.Popen(
            command,
            cwd=self.path / below,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # Without a terminal of its own, the script reads the key from its input.
            start_new_session=True,
            # A test run in the background ignores Ctrl-C, and so would the script.
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        )

    def execute(self, command, typed="", succeeds=True, below="."):
        with self.spawn(command, below) as process:
            output = process.communicate(typed)[0]
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output
        return output

    def git(self, *words):
        return self.execute(["git", *words])

    def commit(self, files, message="Sample"):
        for name, content in files.items():
            self.write(name, content)
        self.git("init")
        self.git("add", "--force", *files)
        self.git("commit", "-m", message)

    def command(self, *words, below="."):
        script = os.path.relpath(self.path / "hermes_setup.py", self.path / below)
        return [*self.launch, script, *words]

    def script(self, *words, below=".", **options):
        return self.execute(self.command(*words, below=below), below=below, **options)

    def set_up(self, key, *words, answer="y", **options):
        typed = f"{key}\n{answer}\n"
        return self.script("setup", "--url", self.url, *words, typed=typed, **options)

    def run(self, shell_line, **options):
        """Stands in for a coding tool."""
        return self.script("run", "sh", "-ec", shell_line, **options)


def submitted(enrollment):
    changes = parse_diff(bytes(enrollment.submissions.order_by("version").last().diff))
    return {change.path: (change.added, change.removed) for change in changes}


def archive(kind, files):
    """A zip or tar.gz. Bytes are a file's content, and text is a link's target."""
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as zipped:
            for name, content in files.items():
                item = zipfile.ZipInfo(name)
                item.external_attr = (stat.S_IFLNK if isinstance(content, str) else 0o644) << 16
                zipped.writestr(item, content)
        return data.getvalue()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue()
