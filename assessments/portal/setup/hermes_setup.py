#!/usr/bin/env python3
"""Connect one project folder to your Hermes assessment, and submit your work.

It needs git and Python 3.9+, installs nothing, and talks only to the address you give it (and to
the starter's repository, if there is one). It writes .hermes/ and a marked block in .env.local,
and tells git to ignore them. Your own settings and your other projects stay as they are.
"""

from __future__ import annotations

import argparse
import contextlib
import getpass
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HOME, ENV_FILE = Path(".hermes"), Path(".env.local")
STATE = HOME / "setup.json"
START = "refs/hermes/start"
OURS = [".hermes", ".env.local", "hermes_setup.py", ".aider.*history*", ".aider.tags.cache*"]
BLOCK = re.compile(rb"\n# >>> Hermes\r?\n.*?# <<< Hermes(?:\r?\n|$)", re.DOTALL)
NO_TOOL = {"files": {}, "env": {}, "launch": [], "steps": [], "snippet": "", "caveat": ""}
ME = f"{'py' if os.name == 'nt' else 'python3'} {shlex.quote(Path(sys.argv[0]).as_posix())}"


class Stop(Exception):
    """Something for the candidate to put right."""


def git(*words: str, check: bool = True, **env: str) -> bytes:
    done = subprocess.run(["git", *words], capture_output=True, env={**os.environ, **env})
    if check and done.returncode:
        raise Stop(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_line(*words: str, check: bool = True, **env: str) -> str:
    return os.fsdecode(git(*words, check=check, **env)).rstrip("\r\n")


def call(state: dict[str, Any], path: str, body: object = None) -> bytes:
    request = urllib.request.Request(
        f"{state['url']}/api/v1/me/{path}",
        None if body is None else json.dumps(body).encode(),
        {"Content-Type": "application/json", "User-Agent": "hermes-setup"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {state['key']}")
    try:
        with urllib.request.urlopen(request, timeout=300) as reply:
            return bytes(reply.read())
    except urllib.error.HTTPError as error:
        cause = error.read(1000).decode(errors="replace")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            cause = json.loads(cause)["detail"]
        raise Stop(f"Hermes answered {error.code}: {cause}") from None
    except OSError as error:
        raise Stop(f"Could not reach {state['url']}: {error}") from None


def saved() -> dict[str, Any]:
    if not STATE.exists():
        raise Stop("This folder is not set up. Run the set-up command from your page here.")
    return dict(json.loads(STATE.read_bytes()))


def agrees(question: str) -> bool:
    return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")


def confirm(question: str, args: argparse.Namespace) -> None:
    if not (args.yes or agrees(question)):
        raise Stop("Stopped. Nothing was changed or sent.")


def inside(folder: Path, name: str | Path) -> Path:
    if folder.resolve() not in Path(name).resolve().parents:
        raise Stop(f"Refusing to write {name}, which is outside {folder}.")
    return Path(name)


def write(path: Path, content: bytes, mode: int = 0o600) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode)
    path.write_bytes(content)


def set_block(path: Path, lines: list[str]) -> None:
    """Replace our block in a file, or remove it, keeping every other byte."""
    before, *rest = BLOCK.split(path.read_bytes() if path.exists() else b"")
    after = b"".join(rest)
    # Lines added below the block must not join an unfinished line above it.
    text = before + (b"\n" if after and before[-1:] not in b"\n" else b"") + after
    if lines:
        text += "\n".join(["", "# >>> Hermes", *lines, "# <<< Hermes", ""]).encode()
    write(path, text) if text else path.unlink(missing_ok=True)


def setup(args: argparse.Namespace) -> None:
    top = git_line("rev-parse", "--show-toplevel", check=False)
    if Path.cwd().samefile(Path.home()) or (top and not Path.cwd().samefile(top)):
        raise Stop(
            "Run this in a new folder outside any repository, or at the top of your project."
        )
    key = (os.environ.get("HERMES_API_KEY") or getpass.getpass("Paste your key (hidden): ")).strip()
    if not re.fullmatch(r"hk-[A-Za-z0-9_-]+", key):
        raise Stop("That is not a Hermes key: it starts with hk-. Your page can issue a new one.")
    state: dict[str, Any] = {"url": args.url.rstrip("/"), "key": key}
    me = json.loads(call(state, "?" + urllib.parse.urlencode({"model": args.model})))
    if args.tool and args.tool not in me["tools"]:
        raise Stop(f"Leave out --tool, or choose from: {', '.join(me['tools']) or 'none'}.")
    text = json.dumps(me["tools"].get(args.tool or "sdk", NO_TOOL))
    if "MODEL_NAME" in text:
        raise Stop(f"Add --model with a model that matches: {', '.join(me['models'])}.")
    tool = json.loads(text.replace("YOUR_HERMES_KEY", key))
    inside(Path(), HOME)
    files = {inside(HOME, name): content for name, content in tool["files"].items()}
    if top and git("ls-files", str(HOME)):
        raise Stop("git tracks .hermes/, so your key could be committed. Untrack it first.")
    shared = ENV_FILE.is_symlink() or bool(top and git("ls-files", str(ENV_FILE)))

    print(f"{me['recording']}\n\nIn {Path.cwd()}, this writes:")
    print(*(f"  {path}" for path in [STATE, *files]), sep="\n")
    print(
        f"  {ENV_FILE} "
        + ("is tracked or linked, so it is left alone" if shared else "(adds a block)")
    )
    print("  .git/info/exclude (adds a block)" if top else "  .git (a new repository)")
    if tool["launch"]:
        print(f"The tool will start as: {shlex.join(tool['launch'])}")
    confirm("Continue?", args)

    if not top:
        git("init")
    if not git("rev-parse", "--verify", "--quiet", START, check=False):
        head = git_line("rev-parse", "--verify", "--quiet", "HEAD", check=False)
        git("update-ref", START, head or git_line("hash-object", "-w", "-t", "tree", os.devnull))
    set_block(Path(git_line("rev-parse", "--git-path", "info/exclude")), [f"/{n}" for n in OURS])
    write(HOME / ".gitignore", b"*\n")
    write(STATE, json.dumps({**state, "env": tool["env"], "launch": tool["launch"]}).encode())
    for path, content in files.items():
        write(path, content.encode())
    # A project's own .gitignore can overrule the block above, so ask git.
    if not shared and git("check-ignore", str(ENV_FILE), check=False):
        env = {"HERMES_URL": state["url"], "HERMES_API_KEY": key, **tool["env"]}
        set_block(ENV_FILE, [f"{name}={shlex.quote(value)}" for name, value in env.items()])
    elif not shared:
        print(f"Your .gitignore lets git see {ENV_FILE}, so it is left alone.")

    print("\nDone.", *filter(None, [*tool["steps"], tool["snippet"], tool["caveat"]]), sep="\n")
    if tool["launch"]:
        print(f"Started any other way, {tool['name']} bypasses Hermes. Launch it with:\n  {ME} run")
    print(f"To submit:\n  {ME} submit\nTo remove all this:\n  {ME} undo")


def run(extra: list[str]) -> int:
    state = saved()
    words = [*state["launch"], *extra]
    if not words:
        raise Stop(f"Name the program to start: {ME} run PROGRAM")
    program = shutil.which(words[0])
    if not program:
        raise Stop(f"{words[0]} is not installed, or is not on your PATH.")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the tool's to handle.
    return subprocess.call([program, *words[1:]], env={**os.environ, **state["env"]})


def unpack(archive: bytes) -> Iterator[tuple[Path, bytes, int]]:
    if zipfile.is_zipfile(io.BytesIO(archive)):
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            for item in zipped.infolist():
                if not item.is_dir():
                    yield Path(item.filename), zipped.read(item), item.external_attr >> 16
        return
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield Path(member.name), content.read(), member.mode


def starter(args: argparse.Namespace) -> None:
    state = saved()
    source = json.loads(call(state, ""))["starter"]
    if not source:
        raise Stop(
            "There is no starter to fetch. If there is one, it appears once you press Start."
        )
    if git("rev-parse", "--verify", "--quiet", "HEAD", check=False):
        raise Stop("This repository already has commits. Set up an empty folder for the starter.")
    if not source["archive"]:
        print(f"Fetching {source['repository']}")
        pull(source["repository"], "HEAD", "https:http:ssh")
    elif re.match(rb"# v\d git bundle", archive := call(state, "starter/")):
        write(bundle := HOME / "starter.bundle", archive)
        refs = git_line("bundle", "list-heads", str(bundle)).split()[1::2]
        pull(str(bundle), "HEAD" if "HEAD" in refs or not refs else refs[0], "file")
    else:
        extract(archive)


def pull(repository: str, ref: str, protocols: str) -> None:
    git("pull", "--", repository, ref, GIT_ALLOW_PROTOCOL=protocols)
    git("update-ref", START, "HEAD")
    print("Fetched. Your submission will be what you change from here.")


def extract(archive: bytes) -> None:
    files = [
        f for f in unpack(archive) if not {".git", "__macosx"} & {p.lower() for p in f[0].parts}
    ]
    if len({path.parts[0] for path, _, _ in files}) == 1 and len(files[0][0].parts) > 1:
        files = [(Path(*path.parts[1:]), content, mode) for path, content, mode in files]
    for path, _, _ in files:
        if inside(Path(), path).exists() and path != ENV_FILE:
            raise Stop(f"The starter would overwrite {path}. Move that file away first.")
    for path, content, mode in files:
        if path == ENV_FILE and path.exists():
            content += path.read_bytes()
        write(path, content, 0o755 if mode & 0o100 else 0o644)
    git("update-ref", START, snapshot(*(f":(literal){path.as_posix()}" for path, _, _ in files)))
    print(f"Unpacked {len(files)} files. Your submission will be what you change from here.")


def snapshot(*only: str) -> str:
    """The working files as a git tree, made in a spare index so that yours is untouched."""
    with tempfile.TemporaryDirectory() as folder:
        spare, index = str(Path(folder, "index")), git_line("rev-parse", "--git-path", "index")
        if Path(index).exists():
            shutil.copy2(index, spare)
        if only:
            Path(folder, "paths").write_bytes(b"\0".join(map(os.fsencode, only)))
            only = ("--force", "--pathspec-file-nul", f"--pathspec-from-file={folder}/paths")
        git("add", "--all", *only, GIT_INDEX_FILE=spare)
        return git_line("write-tree", GIT_INDEX_FILE=spare)


def submit(args: argparse.Namespace) -> None:
    state = saved()
    base = git_line("rev-parse", "--verify", "--end-of-options", args.base or START)
    left_out = [f":(exclude){name}" for name in OURS]
    if args.output and Path.cwd() in (output := Path(args.output).resolve()).parents:
        left_out.append(f":(exclude,literal){output.relative_to(Path.cwd()).as_posix()}")
    compare = ["-r", "-M", base, snapshot(), "--", ".", *left_out]
    diff = git("diff-tree", "--patch", "--binary", *compare)
    diff = diff.replace(state["key"].encode(), b"[key removed]")
    if not diff:
        raise Stop("Nothing has changed since the start. Name an earlier commit with --base.")
    # Control characters in a file must not be able to hide part of what is shown.
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", diff.decode(errors="replace")))
    print(git("diff-tree", "--stat", *compare).decode(errors="replace"))
    print(f"Compared with {base[:10]}. If your work began earlier, stop and use --base COMMIT.")
    if re.search(rb"^new file mode 160000$", diff, re.MULTILINE):
        print("Warning: a folder above is a repository of its own, so its files are NOT included.")
    if args.output:
        Path(args.output).write_bytes(diff)
        print(f"Saved to {args.output}, for upload on your page. Nothing was sent.")
        return
    reflection: object = ""
    if args.reflection:
        reflection = Path(args.reflection).read_text("utf-8-sig", "replace")
    elif not args.yes and agrees("Add a reflection? It is optional, and Enter skips a question."):
        questions = json.loads(call(state, ""))["reflection_questions"]
        reflection = {name: input(f"{question} ") for name, question in questions.items()}
    confirm("Submit this? It ends your access to the models.", args)
    body = {"diff": diff.decode(errors="surrogateescape"), "reflection": reflection}
    late = json.loads(call(state, "submission/", body))["late"]
    print("Submitted" + (", and marked late." if late else "."), f"To tidy up: {ME} undo")


def undo(args: argparse.Namespace) -> None:
    saved()
    if not ENV_FILE.is_symlink() and ENV_FILE.exists() and BLOCK.search(ENV_FILE.read_bytes()):
        set_block(ENV_FILE, [])
    shutil.rmtree(HOME)
    set_block(Path(git_line("rev-parse", "--git-path", "info/exclude")), [])
    print(f"Removed. Your repository stays, with its starting point ({START}).")
    print("If you typed the key into an editor's settings, remove it there too.")


def main() -> int:
    if sys.argv[1:2] == ["run"]:
        return run(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    options = commands.add_parser("setup", help="connect this folder")
    options.add_argument("--url", required=True, help="the address of Hermes")
    options.add_argument("--tool", default="", help="your coding tool")
    options.add_argument("--model", default="", help="the model to start with")
    options.add_argument("--yes", action="store_true", help="do not ask")
    commands.add_parser("run", help="launch your tool; further arguments go to it")
    commands.add_parser("starter", help="fetch the starter code, once you have started")
    options = commands.add_parser("submit", help="show your changes, then send them")
    options.add_argument("--base", help="the commit you started from")
    options.add_argument("--reflection", metavar="FILE", help="your notes on the work")
    options.add_argument("--output", metavar="FILE", help="save the diff instead of sending it")
    options.add_argument("--yes", action="store_true", help="do not ask")
    commands.add_parser("undo", help="remove what setup wrote")
    args = parser.parse_args()
    if not shutil.which("git"):
        raise Stop("git is not installed, or is not on your PATH.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    {"setup": setup, "starter": starter, "submit": submit, "undo": undo}[args.command](args)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (EOFError, KeyboardInterrupt):
        sys.exit("\nStopped.")
    except json.JSONDecodeError:
        sys.exit("That was not an answer from Hermes. Check the address, and run setup again.")
    except (Stop, OSError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        sys.exit(str(error))
