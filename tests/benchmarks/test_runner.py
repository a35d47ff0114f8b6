"""What the runner adds to a job: from the claim to the recorded result, less the command itself."""

import os
import statistics
import threading
import time

import psutil
import pytest

from hermes.runner.bubblewrap import Bubblewrap
from hermes.runner.client import Client
from hermes.runner.jobs import Executor
from hermes.runner.sandbox import Limits
from hermes.runner.setups import Setups
from tests.support.install import Install
from tests.support.sandboxes import MANIFEST, needs, write_task

pytestmark = [pytest.mark.benchmark, needs("bwrap")]

JOBS = 4
CHECK = """echo "<testsuite><testcase name='refund'/></testsuite>" > report.xml"""


def processor_seconds(server):
    """Of the server, the runner and the sandbox's launcher."""
    family = [server, *server.children(recursive=True), psutil.Process()]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def test_a_job_on_a_thousand_files_costs_under_a_second(tmp_path):
    executor = Executor(Bubblewrap(), Limits(), Setups(tmp_path / "setups"))
    medians = {}
    with Install(tmp_path / "install") as install:
        server = psutil.Process(install.serve("--only", "web").pid)
        client = Client(install.url, install.run("runner_token", "b").stdout.split()[-1], executor)
        for count in (1_000, 10_000):
            files = {
                f"starter/package{n // 50}/module{n}.py": "".join(
                    f"def step_{n}_{line}(amount):\n    return amount + {n * line}\n"
                    for line in range(80)
                )
                for n in range(count)
            }
            files["task.toml"] = MANIFEST.replace("command", 'command = "sh check.sh"\n# ')
            files["hidden/check.sh"] = CHECK
            folder = write_task(tmp_path / str(count), files)
            seconds, processor = [], []
            # Each import gives two jobs, the starter's and the solution's.
            for number in range(JOBS // 2):
                install.run("import_task", folder, "--slug", f"files-{count}-{number}")
                for _ in range(2):
                    began, used = time.perf_counter(), processor_seconds(server)
                    assert client.run_next(threading.Event())
                    seconds.append(time.perf_counter() - began)
                    processor.append(processor_seconds(server) - used)
                trial = install.api.get(f"assessments/files-{count}-{number}/task/").json()["trial"]
                assert trial["requirements"][0]["solution_passed"] == 1
            medians[count] = statistics.median(seconds)
            print(
                f"\n{count:,} files of 4 KB: {medians[count]:.2f} s a job, "
                f"{statistics.median(processor):.2f} s of CPU, at load {os.getloadavg()[0]:.1f}"
            )
    assert medians[1_000] < 1
    assert medians[10_000] < 15 * medians[1_000]
