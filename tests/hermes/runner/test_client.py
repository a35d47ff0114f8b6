"""How the runner meets a server that is away, broken or unwilling. Jobs are the demo's sample."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assessments.demo.task import sample_task, shipped_checks, shipped_files, texts
from assessments.lib.job_protocol import Job, Result
from hermes.runner import client
from hermes.runner.samples import SampleExecutor
from tests.support.sandboxes import tar_of


@pytest.fixture
def run_next(monkeypatch):
    """Takes the statuses that each route gives first. Returns the results that were recorded."""
    monkeypatch.setattr(client, "RETRY_SECONDS", 0)
    task, checks = sample_task(), shipped_checks()
    job = Job(id="1", lease="l", task_version="1", **checks.model_dump())
    project = tar_of(texts(task.starter) | texts(task.hidden))
    bodies = {"claim": job.model_dump_json().encode(), "project": project}
    faults, recorded = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            route = self.path.split("/")[-2]
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = faults[route].pop(0) if faults.get(route) else 200
            if status is None:
                return
            if (route, status) == ("result", 200):
                recorded.append(Result.model_validate_json(sent))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(bodies.get(route, b"") if status == 200 else b"")

        do_GET = do_POST

    def run(**statuses):
        faults.update(statuses)
        url = f"http://127.0.0.1:{server.server_port}"
        runner = client.Client(url, "hr-sample", SampleExecutor(checks, shipped_files()))
        assert runner.run_next(threading.Event())
        return recorded

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield run
        server.shutdown()


def test_a_result_outlasts_a_server_that_is_away(run_next):
    (result,) = run_next(claim=[500] * 9, project=[None, 429], result=[None, *[502] * 9])
    assert b"<testsuite>" in result.reports[0]


@pytest.mark.parametrize("statuses", [[409], [500] * client.MAX_SERVER_ERRORS])
def test_a_job_that_is_lost_or_breaks_the_server_is_dropped(run_next, statuses):
    assert run_next(project=statuses) == []


@pytest.mark.parametrize(("status", "advice"), [(401, "runner_token"), (404, "public URL")])
def test_a_wrong_token_or_address_stops_the_runner_with_advice(run_next, status, advice):
    with pytest.raises(client.Rejected, match=advice):
        run_next(claim=[status])
