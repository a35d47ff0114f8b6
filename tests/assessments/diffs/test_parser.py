import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.diffs import parser
from assessments.diffs.parser import DiffError, DiffTooLarge, parse_diff
from tests.support.shared import SHARED, needs_shared

EDIT = """\
diff --git a/cart.py b/cart.py
index 1111111..2222222 100644
--- a/cart.py
+++ b/cart.py
@@ -4,3 +4,4 @@ def total(items):
 first

-old
+new
+café
"""
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def counts(diff):
    return [(change.path, change.added, change.removed) for change in parse_diff(diff)]


@needs_shared
def test_awkward_outputs_of_git_give_its_own_counts():
    folder = SHARED / "diffs"
    expected = json.loads((folder / "expected.json").read_text())
    assert len(expected) >= 34
    for name, wanted in expected.items():
        files = [(file["path"], file["added"], file["removed"]) for file in wanted["files"]]
        assert counts((folder / name).read_bytes()) == files, name


@pytest.mark.parametrize(
    "saved",
    [
        EDIT,
        EDIT.rstrip("\n"),
        EDIT + "\n\n",
        EDIT.replace("\n", "\r\n"),
        EDIT.replace("\n", "\r"),
        EDIT.replace("\n", "\r\n").encode("utf-16"),
        EDIT.encode("utf-8-sig"),
        EDIT.encode("cp1252"),
        EDIT.encode("cp1252").decode(errors="surrogateescape"),
        EDIT.replace("a/cart", "i/cart").replace("b/cart", "w/cart"),
        EDIT.replace("a/cart", "cart").replace("b/cart", "cart"),
        "".join(f"\x1b[1m{line}\x1b[m\n" for line in EDIT.splitlines()),
        EDIT[EDIT.index("--- ") :].replace(".py\n", ".py\t2026-01-01 10:00:00\n"),
        f"Subject: [PATCH] Fix\n\n- a list in the message\n---\n{EDIT}-- \n2.39.5\n",
    ],
)
def test_every_way_of_saving_a_diff_reads_the_same(saved):
    (change,) = parse_diff(saved)
    assert change.path == "cart.py"
    assert [(line.sign, line.text, line.old_number, line.new_number) for line in change.lines] == [
        (" ", "first", 4, 4),
        (" ", "", 5, 5),
        ("-", "old", 6, None),
        ("+", "new", None, 6),
        ("+", "café", None, 7),
    ]


@pytest.mark.parametrize(
    ("names", "path"),
    [
        (r'"a/\303\274 \"x\"\t.md" "b/\303\274 \"x\"\t.md"', 'ü "x"\t.md'),
        ("a/x b/y.py b/x b/y.py", "x b/y.py"),
        ("a/real.py a/real.py", "a/real.py"),
        (r'"a/\000" "b/\000"', "\ufffd"),
    ],
)
def test_paths_are_decoded(names, path):
    assert counts(f"diff --git {names}\nnew file mode 100644\n") == [(path, 0, 0)]


def test_renames_and_binaries():
    renamed, binary = parse_diff(
        "diff --git a/old name b/new name\nrename from old name\nrename to new name\n"
        "diff --git a/x.png b/x.png\nindex 1..2\nBinary files a/x.png and b/x.png differ\n"
    )
    assert (renamed.status, renamed.old_path, renamed.path) == ("renamed", "old name", "new name")
    assert (binary.added, binary.removed) == (None, None)


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("print('hello')\n", "not a diff"),
        (b"PK\x03\x04\x00\xff", "not a diff"),
        (EDIT.removesuffix("+café\n"), "Line 9 .* ends in the middle"),
        (EDIT + "+one more\n", "Line 11 .* outside"),
        (EDIT.replace("-old", "old"), "Line 8 .* does not fit"),
        (EDIT.replace("+4,4", "+4," + "9" * 5000), "Line 5 .* hunk header"),
        (EDIT.replace("index", "indices"), "Line 2 .* not a header"),
        (EDIT[: EDIT.index("---")], "changes to cart.py are missing"),
        (EDIT[EDIT.index("@@") :], "no file header"),
        ("diff --cc cart.py\n", "unfinished merge"),
    ],
)
def test_a_broken_diff_is_refused_with_its_cause(diff, cause):
    with pytest.raises(DiffError, match=cause):
        parse_diff(diff)


def test_limits():
    new_file = "diff --git a/x b/x\nnew file mode 100644\n"
    assert len(parse_diff(new_file * parser.MAX_FILES)) == parser.MAX_FILES
    for diff, limit in [
        (new_file * (parser.MAX_FILES + 1), "2,000 files"),
        ("\n" * (parser.MAX_LINES + 1), "100,000 lines"),
        ("x" * (parser.MAX_BYTES + 1), "5 MB"),
    ]:
        with pytest.raises(DiffTooLarge, match=limit):
            parse_diff(diff)


contents = st.lists(
    st.sampled_from(
        ["", "x", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\", "\f\u2028"]
    )
)


@quick
@given(contents, contents)
def test_a_diff_with_full_context_gives_back_both_files(before, after):
    lines = difflib.unified_diff(before, after, "a/f", "b/f", lineterm="", n=1000)
    changes = parse_diff("".join(f"{line}\n" for line in lines))
    if before == after:
        assert changes == []
    else:
        assert [line.text for line in changes[0].lines if line.sign != "+"] == before
        assert [line.text for line in changes[0].lines if line.sign != "-"] == after


@quick
@given(st.integers(0, len(EDIT)), st.integers(0, 20), st.binary(max_size=8))
def test_damage_gives_storable_text_or_a_diff_error(position, removed, inserted):
    raw = EDIT.encode()
    try:
        changes = parse_diff(raw[:position] + inserted + raw[position + removed :])
    except DiffError as error:
        text = str(error)
    else:
        text = "".join(c.path + "".join(line.text for line in c.lines) for c in changes)
    assert b"\0" not in text.encode()
