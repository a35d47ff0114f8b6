from hypothesis import given
from hypothesis import strategies as st

from assessments.code_view.file_tree import MAX_DRAWN_WHOLE, path_key, tree_rows


def paths_in(rows):
    inside, found = [], []
    for row in rows:
        if row.kind == "folder":
            inside.append(row.name)
        elif row.kind == "end":
            inside.pop()
        else:
            found.append("/".join([*inside, row.name]) + ("/" if row.kind == "link" else ""))
    assert not inside
    return found


def test_folders_come_before_files():
    rows = tree_rows(["b.py", "src/z.py", "A.md", "src/lib/x.py", "src.txt"], [], "", str)
    assert paths_in(rows) == ["src/lib/x.py", "src/z.py", "A.md", "b.py", "src.txt"]


@given(st.sets(st.lists(st.text("aA-.", min_size=1, max_size=2), min_size=1).map("/".join)))
def test_each_path_is_listed_once_in_its_folders(paths):
    assert sorted(paths_in(tree_rows(paths, [], "", str))) == sorted(paths)


def test_a_large_project_draws_only_folders_that_changed_or_were_asked_for():
    paths = [f"vendor/{n}/x.js" for n in range(MAX_DRAWN_WHOLE)] + ["src/a.py", "docs/deep/b.md"]

    assert paths_in(tree_rows(paths, ["src/a.py"], "", str)) == ["docs/", "src/a.py", "vendor/"]
    asked = tree_rows(paths, [], path_key("docs/deep"), str)
    assert paths_in(asked) == ["docs/deep/b.md", "src/", "vendor/"]
