import json

import pytest

from assessments.submission.matching import Evidence, Passage, find_origins

LINE = '    return sum(price * count for price, count in cart["items"])'


def origin(*session, line=LINE):
    """Whether the model wrote the line, and the number of the passage that it is linked to."""
    passages = [Passage(source, text, str(n), "p") for n, (source, text) in enumerate(session)]
    found = find_origins([line], passages).get(0)
    return found and (found.by_model, int(found.turn_id))


@pytest.mark.parametrize(
    "written",
    [
        f"Try this:\n```python\n{LINE}\n```",
        f"\t\t{LINE.strip()}\r\n",
        LINE.replace(" * ", "*"),
        f"Use `{LINE.strip()}` instead.",
        f"-old\n+{LINE}",
        json.dumps({"content": f"def total(cart):\n{LINE}\n"}),
    ],
)
def test_model_output_matches_however_it_is_laid_out(written):
    assert origin(("output", written)) == (True, 0)


@pytest.mark.parametrize(
    "shown",
    [
        ("typed", f"Why does {LINE.strip()} fail?"),
        ("shown", f"     7→{LINE}"),
        ("shown", f"00007| {LINE}"),
        ("shown", f"cart.py:7:{LINE}"),
        ("shown", f"+{LINE}"),
        ("shown", json.dumps({"output": f"def total(cart):\n{LINE}\n"})),
        ("shown", "7→return sum(\n8→    price * count\n9→    for price, count in cart['items']\n"),
    ],
)
def test_the_model_is_not_credited_with_what_it_was_shown(shown):
    assert origin(shown, ("edit", LINE)) == (False, 0)
    assert origin(("edit", LINE), shown) == (True, 0)


@pytest.mark.parametrize("line", ["}", "    return None", "return False", "# " + "-" * 70, ""])
def test_lines_too_short_to_tell_never_match(line):
    assert origin(("edit", line), line=line) is None


def test_part_of_a_line_is_not_that_line():
    short, long = "return name.strip()", "return name.strip().title()"
    assert origin(("edit", long), line=short) is None
    assert origin(("shown", long), ("edit", short), line=short) == (True, 1)


@pytest.mark.parametrize("draft", ["output", "unapplied"])
def test_the_edit_that_was_applied_is_linked_and_not_its_draft(draft):
    assert origin((draft, LINE), ("shown", LINE), ("edit", LINE), ("edit", LINE)) == (True, 2)


def test_common_lines_of_a_discarded_edit_do_not_keep_it():
    common = ["from pathlib import Path", "from dataclasses import dataclass"]
    written = "\n".join([*common, *(f"value_{n} = compute_value({n})" for n in range(5))])
    (first, _) = find_origins(common, [Passage("edit", written, "t")]).values()
    assert first.evidence == Evidence.DISCARDED_EDIT
    assert find_origins(common, [Passage("unapplied", written, "t")]) == {}
