import json

import pytest

from assessments.submission.matching import Origin, Passage, find_origins, fingerprint

LINE = '    return sum(price * count for price, count in cart["items"])'


def origin(*session, line=LINE):
    passages = [Passage(source, text, f"t{n}", "p") for n, (source, text) in enumerate(session)]
    return find_origins([line], passages).get(fingerprint(line))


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
    assert origin(("output", written)) == Origin(True, "t0", "p")


@pytest.mark.parametrize(
    "shown",
    [
        ("typed", f"Why does {LINE.strip()} fail?"),
        ("shown", f"     7→{LINE}"),
        ("shown", f"00007| {LINE}"),
        ("shown", f"cart.py:7:{LINE}"),
        ("shown", json.dumps({"output": f"def total(cart):\n{LINE}\n"})),
    ],
)
def test_the_model_is_not_credited_with_what_it_was_shown(shown):
    assert origin(shown, ("edit", LINE)) == Origin(False, "t0", "p")
    assert origin(("edit", LINE), shown) == Origin(True, "t0", "p")


@pytest.mark.parametrize("line", ["}", "    return None", "return False", "# " + "-" * 70, ""])
def test_lines_too_short_to_tell_never_match(line):
    assert origin(("edit", line), line=line) is None


def test_part_of_a_line_is_not_that_line():
    short, long = "return name.strip()", "return name.strip().title()"
    assert origin(("edit", long), line=short) is None
    assert origin(("shown", long), ("edit", short), line=short).by_model


def test_the_edit_is_preferred_to_its_draft_but_not_to_an_earlier_prompts_answer():
    assert origin(("output", LINE), ("edit", LINE), ("edit", LINE)).turn_id == "t1"
    session = [Passage("output", LINE, "answer", "p1"), Passage("edit", LINE, "edit", "p2")]
    assert find_origins([LINE], session) == {fingerprint(LINE): Origin(True, "answer", "p1")}
