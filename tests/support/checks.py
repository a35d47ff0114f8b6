"""A sample task with checks, and a runner that uses the real routes but runs nothing.

The project's `tab.py` lists the tests that pass: write it with `code("split_even", …)`.
"""

import base64
import io
import tarfile
from xml.sax.saxutils import quoteattr

from assessments import audit
from assessments.authoring import versions
from assessments.authoring.folder import Task
from assessments.authoring.importing import import_task
from assessments.authoring.manifest import Manifest
from assessments.checks import runners, scheduling
from assessments.lib.trees import Tree
from assessments.models.checks import CheckPlan, CheckRun
from assessments.submission.submit import submit
from tests.assessments.submission.samples import edited_file
from tests.support.cast import api_with

TESTS = ("split_even", "split_odd", "refund_whole", "refund_part")
REQUIREMENTS = {"Splitting": "*split*", "Refunds": "*refund*"}
STARTER_TEST = "def test_visible_example():\n    assert True\n"
# Nothing that a candidate can reach may hold these.
HIDDEN_CLASS, HIDDEN_MESSAGE = "test_wolfram", "expected the tungsten penny"


def code(*passing, more=""):
    return "".join(f"{line}\n" for line in ("# Sample code.", *passing, *more.splitlines()))


def name_of(test):
    return f"{HIDDEN_CLASS}.test_{test}"


def give_task(assessment, tests=TESTS, *, starter=None, solution=True, brief="Sample.", **checks):
    """Do this before anyone consents. Returns the version."""
    manifest = Manifest.model_validate(
        {
            "format": 1,
            "title": assessment.title,
            "checks": {"command": "python3 -m pytest", "report": "report.xml"} | checks,
            "requirements": [{"name": name, "tests": [g]} for name, g in REQUIREMENTS.items()],
        }
    )
    given = {"tab.py": code(), "tests/test_tab.py": STARTER_TEST} | (starter or {})
    task = Task(
        manifest=manifest,
        brief=brief,
        guide="",
        starter=_tree(given),
        hidden=_tree({f"{HIDDEN_CLASS}.py": "\n".join(tests)}),
        solution=_tree({"tab.py": code(*tests)} if solution else {}),
    )
    version = import_task(task, assessment.slug, audit.SYSTEM).version
    assessment.refresh_from_db()
    return version


def _tree(files):
    return Tree.of({path: text.encode() for path, text in files.items()})


def hand_in(enrollment, *passing, more="# Submitted.", diff=""):
    return submit(enrollment, edited_file("tab.py", code(), code(*passing, more=more)) + diff)


def report(outcomes, message=HIDDEN_MESSAGE):
    """A result's body, from whether each test passed."""
    failure = f"<failure message={quoteattr(message)}/>"
    cases = "".join(
        f'<testcase classname="{HIDDEN_CLASS}" name="test_{test}">'
        f"{'' if ok else failure}</testcase>"
        for test, ok in outcomes.items()
    )
    return {"reports": [base64.b64encode(f"<testsuite>{cases}</testsuite>".encode()).decode()]}


class ScriptedRunner:
    def __init__(self, name="sample"):
        self.api = api_with(runners.issue_token(name, audit.SYSTEM))

    def claim(self, **asked):
        reply = self.api.post("/api/v1/runner/claim/", asked)
        assert reply.status_code in (200, 204), reply.text
        return reply.json() if reply.status_code == 200 else None

    def call(self, job, step, body=None):
        method = self.api.get if step in ("project", "starter") else self.api.post
        return method(f"/api/v1/runner/jobs/{job['id']}/{step}/?lease={job['lease']}", body)

    def files(self, job, step="project"):
        with tarfile.open(fileobj=io.BytesIO(self.call(job, step).content)) as archive:
            return {each.name: archive.extractfile(each).read().decode() for each in archive}

    def result_of(self, job):
        files = self.files(job)
        passing = files.get("tab.py", "").splitlines()
        return report({test: test in passing for test in files[f"{HIDDEN_CLASS}.py"].split()})

    def finish(self, job, result=None):
        reply = self.call(job, "result", self.result_of(job) if result is None else result)
        assert reply.status_code == 204, reply.text

    def next_job(self):
        """With the worker's part done first."""
        scheduling.sweep()
        return self.claim()

    def drain(self):
        """Run all that is due, and return how many jobs that was."""
        count = 0
        while job := self.claim() or self.next_job():
            self.finish(job)
            count += 1
        return count


def run_checks():
    return ScriptedRunner().drain()


def leave_results(enrollment, words):
    """For someone who has submitted to an assessment without checks: a result that quotes them."""
    assessment, name = enrollment.assessment, name_of(TESTS[0])
    if not (version := versions.latest(assessment)):
        work = versions.present_work(assessment)
        version = assessment.task_versions.create(number=1, command="pytest", **work)
        trial = {"kind": CheckRun.Kind.STARTER, "tests": [[name, "failed", HIDDEN_MESSAGE]]}
        version.check_runs.create(state="done", **trial)
    enrollment.task_version = version
    enrollment.save(update_fields=["task_version"])
    CheckPlan.objects.create(enrollment=enrollment, task_version=version)
    enrollment.check_runs.create(
        kind=CheckRun.Kind.SUBMISSION,
        task_version=version,
        submission=enrollment.submissions.last(),
        state="done",
        passing="0",
        tests=[[name, "failed", f"Got {words}"]],
        output=f"Printed {words}",
    )
