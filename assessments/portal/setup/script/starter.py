"""The starter as a commit, whether the script fetches it or the candidate did."""

from __future__ import annotations

import argparse
import io
import os
import re
import stat
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from assessments.portal.setup.script.client import call, fetch
from assessments.portal.setup.script.configure import hide_from_git, remove_env_block
from assessments.portal.setup.script.files import (
    ENV_FILE,
    HOME,
    PROJECT_FILE,
    Json,
    Stop,
    locked,
    read_json,
    saved,
    write_json,
)
from assessments.portal.setup.script.folders import list_files, own_files, read_listing
from assessments.portal.setup.script.hooks import install_hooks, remove_hooks
from assessments.portal.setup.script.repository import (
    EXECUTABLE,
    FILE,
    LINK,
    START,
    STARTER,
    git,
    git_line,
    nul_split,
    resolve,
)
from assessments.portal.setup.script.selection import folders_of, leaves_project
from assessments.portal.setup.script.terminal import counted, printable

# Unzipping may put the starter's own wrapping folder inside another.
MAX_STARTER_DEPTH = 2


def starter_command(args: argparse.Namespace) -> None:
    state = saved()
    if not (source := call(state, "")["starter"]):
        raise Stop(
            "There is no starter to fetch. If there is one, it appears once you press Start."
        )
    if not source["archive"]:
        print(f"Fetching {printable(source['repository'])}")
    paths = download_starter(state, source, attended=True)
    # A watcher in another terminal must not see half of it.
    with locked("journal", 60):
        if (prefix := locate_starter(paths)) is not None:
            if "archive" in read_json(PROJECT_FILE):
                raise Stop("You have the starter. Fetching it again would overwrite your work.")
            mark_start(prefix, source)
            print(f"The starter is already in {Path.cwd() / prefix}, and is left as it is.")
        else:
            check_out_starter(state, paths)
            mark_start("", source)
            print(f"Fetched {counted(len(paths), 'file')}, as a commit.")
    print("Your submission will be what you change from the starter.")


def adopt_starter(state: Json, timeout: float, attended: bool = False) -> None:
    """Make the starter the starting point, if the candidate unpacked or cloned it by hand."""
    project = read_json(PROJECT_FILE)
    if project.get("prefix") == "" or not work_files():
        return
    if project.get("prefix"):
        # It may have been moved up out of its subfolder since.
        prefix = locate_starter(tree_paths(START))
        if prefix not in (None, project["prefix"]):
            write_json(PROJECT_FILE, {**project, "prefix": prefix})
        return
    me = call(state, "", timeout=timeout)
    if source := me["starter"]:
        paths = tree_paths(STARTER) or download_starter(state, source, attended)
        if (prefix := locate_starter(paths)) is not None:
            mark_start(prefix, source)
    elif me["state"] == "started":
        write_json(PROJECT_FILE, {"prefix": ""})


def mark_start(prefix: str, source: Json) -> None:
    git("update-ref", START, STARTER)
    write_json(PROJECT_FILE, {"prefix": prefix, "archive": source["archive"]})


def work_files() -> list[str]:
    ours = own_files()
    return [path for path in read_listing(list_files(Path())) if not ours.match(path)]


def tree_paths(name: str) -> list[str]:
    return nul_split(git("ls-tree", "-r", "-z", "--name-only", name, check=False))


def locate_starter(paths: list[str]) -> str | None:
    """The folder, with its slash, that holds more than half of the starter's files."""
    ours, listed = own_files(), work_files()
    paths = [path for path in paths if not ours.match(path)]
    folders = folders_of(listed) | {path for path in listed if Path(path, ".git").exists()}
    prefixes = [f"{name}/" for name in folders if name.count("/") < MAX_STARTER_DEPTH]
    # Only a folder that has one of the starter's top names is worth counting in.
    tops, found = {path.partition("/")[0] for path in paths}, Counter[str]()
    for prefix in ["", *sorted(prefixes, key=len)]:
        if any(os.path.lexists(prefix + name) for name in tops):
            found[prefix] = sum(os.path.lexists(prefix + path) for path in paths)
    return next((prefix for prefix, count in found.most_common(1) if count > len(paths) / 2), None)


def check_out_starter(state: Json, paths: list[str]) -> None:
    if resolve("HEAD"):
        raise Stop("This repository already has commits. Set up an empty folder for the starter.")
    # The starter may have files of the same names as ours.
    remove_hooks(state)
    remove_env_block()
    try:
        for path in [*paths, *(name for name in folders_of(paths) if not Path(name).is_dir())]:
            if os.path.lexists(path) or Path(path).parts[0].lower() == HOME.name:
                raise Stop(f"The starter would overwrite {path}. Move that file away first.")
        git("read-tree", STARTER)
        git("checkout-index", "--all", "--index")
        git("update-ref", "HEAD", STARTER)
    finally:
        install_hooks(state)
        if not hide_from_git(state):
            print(f"Git sees {ENV_FILE} in this project, so your key is not kept there.")


def download_starter(state: Json, source: Json, attended: bool) -> list[str]:
    """Keep the starter as the commit STARTER, touching no working file, and list its files."""
    if not source["archive"]:
        fetch_repository(source, attended)
        return tree_paths(STARTER)
    archive = fetch(state, "/api/v1/me/starter/", None, {}, 60)
    if re.match(rb"# v\d git bundle", archive):
        with tempfile.TemporaryDirectory() as folder:
            (bundle := Path(folder, "starter.bundle")).write_bytes(archive)
            refs = git_line("bundle", "list-heads", str(bundle)).split()[1::2]
            fetch_commit(str(bundle), "HEAD" if "HEAD" in refs or not refs else refs[0], "file")
    else:
        commit_archive(archive, source.get("root") or "")
    return tree_paths(STARTER)


def fetch_repository(source: Json, attended: bool) -> None:
    """Prefers a clone that the candidate has made, which needs no network and no password."""
    commit = source.get("commit") or ""
    for clone in [Path(), *(path.parent for path in Path().glob("*/.git"))]:
        if not (commit and resolve(f"{commit}^{{commit}}", clone)):
            origin = git_line("config", "remote.origin.url", cwd=clone, check=False)
            if commit or repository_name(origin) != repository_name(source["repository"]):
                continue
        base = commit or git_line("merge-base", "HEAD", "origin/HEAD", cwd=clone, check=False)
        if base:
            fetch_commit(str(clone.absolute()), base, "file")
            return
    fetch_commit(source["repository"], "HEAD", "https:http:ssh", attended)
    if commit and not resolve(f"{commit}^{{commit}}"):
        fetch_commit(source["repository"], commit, "https:http:ssh", attended)
    if base := commit or git_line("merge-base", "HEAD", STARTER, check=False):
        git("update-ref", STARTER, base)


def repository_name(url: str) -> str:
    """The same for a repository's HTTPS and SSH addresses."""
    return re.sub(r"^(\w+://)?([^/@]*@)?|/?(\.git)?/?$", "", url).replace(":", "/").lower()


def fetch_commit(url: str, name: str, protocols: str, attended: bool = False) -> None:
    options = ("--no-tags", "--no-write-fetch-head", "--update-shallow", "--no-recurse-submodules")
    env = {"GIT_ALLOW_PROTOCOL": protocols}
    git("fetch", *options, "--", url, f"+{name}:{STARTER}", attended=attended, env=env)


def commit_archive(archive: bytes, root: str) -> None:
    """Commit the archive's files byte for byte, the ignored ones too."""
    # With a fixed date, fetching it again gives the same commit.
    author = "Starter <starter@hermes.invalid> 946684800 +0000"
    stream = [f"commit {STARTER}\ncommitter {author}\ndata 8\nStarter\n".encode()]
    for name, mode, content in archive_files(archive):
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts or name.startswith("/"):
            raise Stop(f"Refusing to write {printable(name)}, which is outside this folder.")
        path = "/".join(parts).removeprefix(root)
        if {".git", "__macosx"} & {part.lower() for part in parts}:
            continue
        if mode == LINK and leaves_project(path, os.fsdecode(content)):
            continue
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        stream += [f'M {mode} inline "{quoted}"\ndata {len(content)}\n'.encode(), content, b"\n"]
    git("fast-import", "--quiet", "--force", feed=b"".join(stream))


def archive_files(archive: bytes) -> Iterator[tuple[str, str, bytes]]:
    """Each name, git mode and content. A link's content is its target."""
    if zipfile.is_zipfile(io.BytesIO(archive)):
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            for item in zipped.infolist():
                if not item.filename.endswith(("/", "\\")):
                    yield item.filename, git_mode(item.external_attr >> 16), zipped.read(item)
        return
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if member.issym():
                yield member.name, LINK, os.fsencode(member.linkname)
            elif content := tar.extractfile(member):
                yield member.name, git_mode(member.mode), content.read()


def git_mode(mode: int) -> str:
    if stat.S_ISLNK(mode):
        return LINK
    return EXECUTABLE if mode & stat.S_IXUSR else FILE
