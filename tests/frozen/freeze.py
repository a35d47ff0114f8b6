"""Makes a release's fixtures from the demo: `python -m tests.frozen.freeze tests/frozen/VERSION`.

All of it is sample data, and its secrets protect nothing. Never remake a released folder.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from tests.support.install import Candidate, Install
from tests.support.services import eventually

CANDIDATE = "Maya Okafor"
IN_THE_JOURNAL = "A sample prompt that no worker has stored."
READINGS = (
    *("submission/", "observations/", "comments/", "scorecards/", "snapshots/", "checks/"),
    *("line-comments/", "interview/", "questions/"),
)


def unpacked(content):
    """A digest of each file in a zip or tar."""
    with tempfile.TemporaryDirectory() as scratch:
        kind = "zip" if content.startswith(b"PK") else "tar"
        archive, folder = Path(scratch, "archive"), Path(scratch, "files")
        archive.write_bytes(content)
        shutil.unpack_archive(archive, folder, kind)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {str(f.relative_to(folder)): sha256(f.read_bytes()).hexdigest()[:16] for f in files}


def row_counts(data_dir):
    with closing(sqlite3.connect(data_dir / "hermes.sqlite3")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in tables
            if table.startswith(("assessments_", "proxy_"))
        }


def listed(api, route):
    return api.get(route).raise_for_status().json()["results"]


def freeze(folder, install):
    serving = install.serve("--demo")
    link = install.printed(r"http\S+/c/\S+", 600)
    api = install.api
    people = {person["name"]: person["id"] for person in api.get("enrollments/").json()["results"]}
    own = next(f"enrollments/{id_}/" for name, id_ in people.items() if CANDIDATE in name)
    judgement = eventually(
        lambda: [j for j in api.get("judgements/").json()["results"] if j["state"] == "done"], 300
    )[0]
    eventually(lambda: api.get(f"{own}observations/").json()["results"], 300)
    eventually(lambda: all(run["finished_at"] for run in listed(api, f"{own}checks/")), 300)
    install.create(f"{own}ask/", question="Did she check the batch numbers?")
    visitor = Candidate("", link).consent()
    install.client(visitor.key).post("me/assistant/", json={"message": "What is recorded?"})
    install.kill(serving)

    # With no worker this call stays in the journal. It fails, since the demo's provider has gone.
    serving = install.serve("--only", "gateway")
    call = {"model": "demo", "messages": [{"role": "user", "content": IN_THE_JOURNAL}]}
    install.client(visitor.key).post(f"{install.url}/v1/chat/completions", json=call)
    install.kill(serving)

    install.serve("--only", "web")
    routes = [f"judgements/{judgement['id']}/", *(own + reading for reading in READINGS)]
    snapshot = listed(api, f"{own}snapshots/")[-1]["id"]
    archives = [f"{own}submission/archive/", f"{own}snapshots/{snapshot}/archive/"]
    expected = {
        "archives": {route: unpacked(api.get(route).content) for route in archives},
        "token": api.headers["Authorization"].split()[1],
        "candidate_key": visitor.key,
        "candidate_path": link.removeprefix(install.url),
        "export": f"{own}export/",
        "replies": {route: api.get(route).raise_for_status().json() for route in routes},
    }
    folder.mkdir()
    (folder / "export.zip").write_bytes(api.get(expected["export"]).content)
    task = api.get(f"assessments/{api.get(own).json()['assessment']}/task/archive/")
    (folder / "task.zip").write_bytes(task.raise_for_status().content)
    schema = api.get("schema/").json()
    del schema["servers"]
    (folder / "openapi.json").write_text(json.dumps(schema, sort_keys=True) + "\n")
    install.run("backup", folder / "data.zip")
    expected["rows"] = row_counts(install.data_dir)
    (folder / "expected.json").write_text(json.dumps(expected, sort_keys=True) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Install(scratch, "embedded") as running:
        freeze(Path(sys.argv[1]).absolute(), running)
