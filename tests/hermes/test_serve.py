import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from hermes.forwarding import PAGES_SOCKET
from tests.support.install import Install
from tests.support.services import eventually, free_port

pytestmark = pytest.mark.slow


def children_of(process, *kinds):
    """By the names that `top` shows, which the system cuts short."""
    wanted = sorted(f"hermes {kind}"[:15] for kind in kinds)

    def all_of_them():
        found = [child for child in psutil.Process(process.pid).children() if not is_gone(child)]
        found = [child for child in found if child.name() in wanted]
        return found if sorted(child.name() for child in found) == wanted else []

    return eventually(all_of_them, 120, tolerating=psutil.Error)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def started(install):
    serve = install.serve()
    children = children_of(serve, "pages", "records", "background")
    assert {os.getpgid(child.pid) for child in children} == {serve.pid}
    return serve, children, Path(psutil.Process(serve.pid).environ()[PAGES_SOCKET]).parent


def test_serve_starts_again_after_a_kill_and_a_stop_lets_a_page_finish(tmp_path):
    with Install(tmp_path, "embedded") as install:
        killed, orphans, old_folder = started(install)
        killed.kill()
        killed.wait()
        serve, children, folder = started(install)
        eventually(lambda: all(map(is_gone, orphans)))
        assert not old_folder.exists()

        with socket.create_connection(("127.0.0.1", install.port), timeout=120) as browser:
            head = b"POST /api/v1/me/ HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: 2\r\n"
            browser.sendall(head + b"expect: 100-continue\r\n\r\n")
            assert browser.recv(100).startswith(b"HTTP/1.1 100")
            os.killpg(serve.pid, signal.SIGTERM)
            eventually(lambda: not is_listening(install.port))
            browser.sendall(b"{}")
            assert browser.recv(100).startswith(b"HTTP/1.1 401")

        assert serve.wait() == 0
        assert all(map(is_gone, children))
        assert not folder.exists()
        assert "Traceback" not in install.log


def test_calls_go_on_while_pages_are_stuck_and_children_that_die_are_replaced(tmp_path, provider):
    with Install(tmp_path, "embedded") as install, ThreadPoolExecutor() as threads:
        serve = install.serve()
        candidate = install.enrol(install.add_assessment(install.add_upstream(provider.url)))
        headers = {"authorization": f"Bearer {candidate.consent().key}"}
        children = children_of(serve, "pages", "records", "background")
        for child in children:
            child.suspend()

        page = threads.submit(httpx.get, candidate.link, trust_env=False, timeout=120)
        with httpx.Client(base_url=install.url, headers=headers, trust_env=False) as tool:
            call = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
            assert tool.post("/v1/chat/completions", json=call).status_code == 200
            assert tool.get("/healthz").status_code == 200
        assert not page.done()

        for child in children:
            child.kill()
        assert page.result().status_code == 200
        exchanges = f"enrollments/{candidate.id}/exchanges/"
        eventually(lambda: install.api.get(exchanges).json()["results"], 120)
        children_of(serve, "pages", "records", "background")


def test_several_server_processes(tmp_path):
    with Install(tmp_path, "embedded") as install:
        serve = install.serve("--workers", "2")
        children = children_of(serve, "pages", "pages")
        assert httpx.get(install.printed(r"http\S+/join/\S+"), trust_env=False).status_code == 200
        os.killpg(serve.pid, signal.SIGINT)
        assert serve.wait() == 0
        assert all(map(is_gone, children))
        assert install.log.count("Hermes is serving") == 1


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
