import io
import json
import zipfile

import openai
import pytest

from tests.assessments.privacy.searching import traces_in
from tests.support.install import Install
from tests.support.services import eventually
from tests.support.story import PROMPT, ask, do_the_main_job

pytestmark = pytest.mark.slow

SIZES = ["embedded", "scaled"]


def exchanges(install, candidate):
    return install.api.get(f"enrollments/{candidate.id}/exchanges/").json()["results"]


@pytest.mark.parametrize("size", SIZES)
def test_erasure_with_a_stream_in_flight_leaves_nothing(tmp_path, provider, size):
    with Install(tmp_path, size) as install:
        candidate = do_the_main_job(install.start(), provider)
        export = zipfile.ZipFile(io.BytesIO(install.api.get(candidate.link + "export/").content))
        assert json.loads(export.read("data.json"))["turns"][0]["text"] == PROMPT
        needles = ("Ada Sample", PROMPT, provider.text)
        assert {needle for _, needle in traces_in(install, *needles)} == set(needles)

        provider.may_finish.clear()
        client = openai.OpenAI(base_url=f"{install.url}/v1", api_key=candidate.key)
        messages = [{"role": "user", "content": PROMPT}]
        stream = client.chat.completions.create(model="gpt-4o", messages=messages, stream=True)
        next(stream)
        install.create(f"enrollments/{candidate.id}/erase/")
        provider.may_finish.set()
        list(stream)
        assert "ok    Worker" in install.run("doctor").stdout

        assert traces_in(install, *needles) == []
        with pytest.raises(openai.AuthenticationError):
            ask(install.url, candidate.key)


@pytest.mark.parametrize("size", SIZES)
def test_the_schedule_purges(tmp_path, provider, size):
    with Install(tmp_path, size) as install:
        install.serve("--only", "web")
        slug = install.add_assessment(install.add_upstream(provider.url), retention_days=0)
        candidate = install.enrol(slug).consent()
        candidate.submit_form("withdraw")
        install.spawn("worker")
        receipts = eventually(lambda: install.api.get("erasures/").json()["results"], 120)
        assert (receipts[0]["enrollment"], receipts[0]["scope"]) == (candidate.id, "content")


@pytest.mark.parametrize("size", SIZES)
def test_a_backup_made_while_serving_restores_at_either_size(tmp_path, provider, size):
    backup = tmp_path / "backup.zip"
    with Install(tmp_path / "old", "embedded") as old:
        whole = old.serve()
        candidate = do_the_main_job(old, provider)
        stored = exchanges(old, candidate)
        old.kill(whole)
        # With no worker running, this call is only in the journal.
        old.serve("--only", "gateway")
        ask(old.url, candidate.key)
        old.run("backup", backup)
        assert "exists already" in old.run("backup", backup, check=False).stderr
        assert "holds an install" in old.run("restore", backup, check=False).stderr

    with Install(tmp_path / "new", size) as new:
        (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
        assert "is damaged" in new.run("restore", tmp_path / "cut.zip", check=False).stderr
        new.run("restore", backup)
        new.api = new.client(old.api.headers["Authorization"].split()[1])
        new.start()

        assert ask(new.url, candidate.key) == provider.text
        assert provider.requests[-1][0]["Authorization"] == "Bearer sk-sample-key"
        eventually(lambda: [e["outcome"] for e in exchanges(new, candidate)] == ["completed"] * 3)
        assert exchanges(new, candidate)[0] == stored[0]
        assert new.api.get(candidate.link.replace(old.url, new.url)).status_code == 200
        new.run("verify")
        do_the_main_job(new, provider)
