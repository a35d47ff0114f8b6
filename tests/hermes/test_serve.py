import os
import signal

import psutil
import pytest

from tests.support.install import Install
from tests.support.services import eventually, free_port

pytestmark = pytest.mark.slow


def workers_of(process):
    def both():
        children = psutil.Process(process.pid).children()
        return [c for c in children if "worker" in c.cmdline()] if len(children) == 2 else []

    return eventually(both, tolerating=psutil.Error)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_workers_share_the_process_group_and_end_with_serve(tmp_path, how):
    with Install(tmp_path, "embedded") as install:
        serve = install.serve()
        workers = workers_of(serve)
        assert {os.getpgid(worker.pid) for worker in workers} == {serve.pid}

        serve.send_signal(how)
        assert serve.wait() == (0 if how == signal.SIGTERM else -how)
        eventually(lambda: all(map(is_gone, workers)))
        assert "Traceback" not in install.log


def test_a_worker_that_dies_is_replaced(tmp_path):
    with Install(tmp_path, "embedded") as install:
        serve = install.serve()
        for worker in workers_of(serve):
            worker.kill()
        assert "ok    Worker" in eventually(
            lambda: install.run("doctor").stdout, 120, AssertionError
        )


def test_a_command_works_before_the_first_serve(tmp_path):
    with Install(tmp_path) as install:
        token = install.run("token", "admin@example.com").stdout.split()[-1]
        install.serve("--only", "web")
        assert install.client(token).get("assessments/").json() == {"results": [], "next": None}


def test_doctor_passes_a_sound_install(server):
    report = server.run("doctor", check=False).stdout
    for line in ("ok    Database", "ok    Worker", "note  Mail", "note  Public URL"):
        assert line in report


def test_doctor_names_each_part_that_is_broken(tmp_path, provider):
    mail = f"smtp://127.0.0.1:{free_port()}"
    with Install(tmp_path, EMAIL_URL=mail) as install:
        serve = install.serve("--only", "web")
        working = install.add_upstream(provider.url)
        broken = install.add_upstream(f"http://127.0.0.1:{free_port()}/v1")
        install.kill(serve)

        done = install.run("doctor", check=False)

    assert done.returncode == 1
    assert f"ok    Provider {working}" in done.stdout
    for part in ("Worker", "Mail", "Public URL", f"Provider {broken}"):
        assert f"FAIL  {part}" in done.stdout
