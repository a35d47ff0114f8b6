"""`setup`: connects this folder to an assessment."""

from __future__ import annotations

import argparse
import contextlib
import getpass
import json
import os
import re
import shlex
import urllib.parse
from pathlib import Path

from assessments.portal.setup.script.client import Refusal, call
from assessments.portal.setup.script.files import (
    BLOCK,
    ENV_FILE,
    HOME,
    ME,
    OURS,
    SETUP_FILE,
    Json,
    Stop,
    inside,
    read_json,
    set_block,
    write,
    write_json,
)
from assessments.portal.setup.script.hooks import install_hooks, read_hooks, remove_hooks
from assessments.portal.setup.script.repository import START, git, git_line, resolve
from assessments.portal.setup.script.spool import refresh_terms
from assessments.portal.setup.script.terminal import confirm

NO_TOOL = {"files": {}, "env": {}, "launch": [], "steps": [], "snippet": "", "caveat": ""}


def setup_command(args: argparse.Namespace) -> None:
    top = git_line("rev-parse", "--show-toplevel", check=False)
    if Path.cwd().samefile(Path.home()) or (top and not Path.cwd().samefile(top)):
        raise Stop(
            "Run this in a new folder outside any repository, or at the top of your project."
        )
    state, me = sign_in(args)
    if args.tool and args.tool not in me["tools"]:
        raise Stop(f"Leave out --tool, or choose from: {', '.join(me['tools']) or 'none'}.")
    plan = me["tools"].get(args.tool or "sdk", NO_TOOL)
    if "MODEL_NAME" in json.dumps({**plan, "probe": None}):
        raise Stop(f"Add --model with a model that matches: {', '.join(me['models'])}.")
    tool = json.loads(json.dumps(plan).replace("YOUR_HERMES_KEY", state["key"]))
    state.update({name: tool.get(name) for name in ("name", "env", "launch", "probe", "hooks")})
    state["own_files"] = [state["hooks"]["file"]] if state["hooks"] else []
    inside(Path(), HOME)
    files = {inside(HOME, name): content for name, content in tool["files"].items()}
    for name in state["own_files"]:
        read_hooks(inside(Path(), name))
    if top and git("ls-files", str(HOME)):
        raise Stop("git tracks .hermes/, so your key could be committed. Untrack it first.")
    shared = ENV_FILE.is_symlink() or bool(top and git("ls-files", str(ENV_FILE)))

    print(f"{me['recording']}\n\nIn {Path.cwd()}, this writes:")
    print(*(f"  {path}" for path in [SETUP_FILE, *files]), sep="\n")
    print(
        f"  {ENV_FILE} "
        + ("is tracked or linked, so it is left alone" if shared else "(adds a block)")
    )
    for name in state["own_files"]:
        print(f"  {name} (adds hooks that report your prompts, replies, edits and commands)")
    print("  .git/info/exclude (adds a block)" if top else "  .git (a new repository)")
    if tool["launch"]:
        print(f"The tool will start as: {shlex.join(tool['launch'])}")
    confirm("Continue?", args)

    if not top:
        # A starter's repository could not be fetched into one with another kind of hash.
        git("init", "--object-format=sha1")
    if not resolve(START):
        empty = git_line("hash-object", "-w", "-t", "tree", "--stdin")
        git("update-ref", START, resolve("HEAD") or empty)
    write(HOME / ".gitignore", b"*\n")
    HOME.chmod(0o700)
    remove_hooks(read_json(SETUP_FILE))
    write_json(SETUP_FILE, state)
    for path, content in files.items():
        write(path, content.encode())
    install_hooks(state)
    if not hide_from_git(state) and not shared:
        print(f"Your .gitignore lets git see {ENV_FILE}, so it is left alone.")
    print_next_steps(state, tool)


def sign_in(args: argparse.Namespace) -> tuple[Json, Json]:
    """The address and key, and what Hermes says of their holder."""
    url, route = args.url.rstrip("/"), "?" + urllib.parse.urlencode({"model": args.model})
    if key := os.environ.get("HERMES_API_KEY", "").strip():
        print(f"Using the key in the variable HERMES_API_KEY, which ends in {key[-4:]}.")
        try:
            return {"url": url, "key": key}, call({"url": url, "key": checked_key(key)}, route)
        except Refusal as refusal:
            if refusal.status != 401:
                raise
        print("Hermes does not accept that key: it is mistyped, was replaced or has been stopped.")
    state = {"url": url, "key": checked_key(getpass.getpass("Paste your key (hidden): ").strip())}
    me = call(state, route)
    if key:
        print(f"This terminal still has the old key. Open a new one, or load {ENV_FILE} again.")
    return state, me


def checked_key(key: str) -> str:
    if not re.fullmatch(r"hk-[A-Za-z0-9_-]+", key):
        raise Stop("That is not a Hermes key: it starts with hk-. Your page can issue a new one.")
    return key


def hide_from_git(state: Json) -> bool:
    """Have git ignore our files. Then put the key in ENV_FILE, if it is safe there."""
    set_block(exclude_file(), [f"/{name}" for name in [*OURS, *state.get("own_files", [])]])
    # A project's own .gitignore can overrule that block, so ask git.
    if ENV_FILE.is_symlink() or not git("check-ignore", str(ENV_FILE), check=False):
        return False
    env = {"HERMES_URL": state["url"], "HERMES_API_KEY": state["key"], **state["env"]}
    set_block(ENV_FILE, [f"{name}={shlex.quote(value)}" for name, value in env.items()])
    return True


def exclude_file() -> Path:
    return Path(git_line("rev-parse", "--git-path", "info/exclude"))


def remove_env_block() -> None:
    if not ENV_FILE.is_symlink() and ENV_FILE.exists() and BLOCK.search(ENV_FILE.read_bytes()):
        set_block(ENV_FILE, [])


def print_next_steps(state: Json, tool: Json) -> None:
    snapshots = False
    # `run` and `watch` ask again.
    with contextlib.suppress(Stop):
        snapshots = refresh_terms(state, 30)["enabled"]
    print("\nDone.", *filter(None, [*tool["steps"], tool["snippet"], tool["caveat"]]), sep="\n")
    if tool["launch"]:
        print(f"Started any other way, {tool['name']} bypasses Hermes. Launch it with:\n  {ME} run")
    if snapshots:
        print(f"For snapshots while you work in an editor, leave this running:\n  {ME} watch")
        print(f"To run your tests and record the result:\n  {ME} test COMMAND")
    print(f"To check the connection, and see what is recorded:\n  {ME} status")
    print(f"To submit:\n  {ME} submit\nTo remove all this:\n  {ME} undo")
