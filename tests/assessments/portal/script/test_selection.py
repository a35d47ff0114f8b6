import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from assessments.lib.trees import check_link, check_path
from assessments.portal.setup.script.clock import server_time
from assessments.portal.setup.script.selection import leaves_project, over_limits, refused_files

LIMITS = {"file_bytes": 100, "project_bytes": 250, "files": 6}


def test_a_dump_of_files_goes_before_the_source_beside_it():
    sizes = {"src/a.py": 1, "src/b.py": 1, "docs/a.md": 1} | {f"src/out/{n}": 1 for n in range(9)}
    assert over_limits(sizes, {"src/a.py"}, LIMITS) == {"src/out/": "too_many_files"}
    assert set(sizes) == {"src/a.py", "src/b.py", "docs/a.md"}


def test_the_largest_new_files_go_until_the_project_fits():
    sizes = {"starter.csv": 100, "a.bin": 90, "b.bin": 80, "a.py": 10}
    left_out = over_limits(sizes, {"starter.csv"}, LIMITS)
    assert left_out == {"a.bin": "project_too_large"}
    assert set(sizes) == {"starter.csv", "b.bin", "a.py"}


@pytest.mark.parametrize(
    ("target", "leaves"),
    [("b", False), ("../b", False), ("../../b", True), ("/etc", True), ("C:/b", True)],
)
def test_a_link_may_point_only_inside(target, leaves):
    assert leaves_project("src/a", target) is leaves


NAMES = st.lists(
    st.sampled_from(["a", "é", "/", "..", ".", ".Git", "git~1", " ", "1:", "\\", "\n", "é" * 600]),
    max_size=6,
).map("".join)


@given(NAMES)
@example("1:notes")
@example("a/.git./b")
def test_the_server_takes_every_name_that_the_script_sends(name):
    if not refused_files({name: 1}, LIMITS):
        check_path(name)


@given(NAMES)
@example("docs/../README.md")
def test_the_server_takes_every_link_that_the_script_sends(target):
    if not leaves_project("src/a", target):
        check_link("src/a", target.encode())


def test_after_a_restart_a_moment_keeps_the_correction_that_was_known_then():
    sync = {"boot": "second", "uptime": 50, "wall": 9000, "server": 9060}
    earlier = {"boot": "first", "uptime": 700, "wall": 1000}
    assert server_time(earlier | {"server": 8000}, sync) == 8000
    assert server_time(earlier, sync) == 1060
