import pytest

from assessments.transcript.clock import Clock
from assessments.transcript.display import blocks
from assessments.transcript.narration import IN_ITS_PLACE, without_edits
from tests.assessments.coding_tools.test_aider import BLOCK, CHANGE, aider
from tests.support.dialogues import user
from tests.support.sessions import load_session

EXAMPLE = "Call it so:\n\n```python\nrun()\n```"


@pytest.mark.parametrize(
    "edit",
    [
        BLOCK.format("a.py"),
        BLOCK.format("a.py") + BLOCK.format(""),
        "```diff\n--- a/a.py\n+++ b/a.py\n@@\n-x = 1\n+x = 2\n```",
        "a.py\n```\nx = 2\n```",
        "<write_to_file>\n<path>a.py</path>\n<content>x = 2</content>\n</write_to_file>",
    ],
)
def test_only_the_edit_is_left_out(edit):
    told = without_edits(f"Done.\n\n{edit}\n\n{EXAMPLE}", {"a.py"})
    assert told.startswith("Done.") and told.endswith(EXAMPLE)
    assert IN_ITS_PLACE in told and "x = 2" not in told


def test_an_edit_is_shown_once(candidate):
    turns = load_session(candidate, [aider([user("Go")], CHANGE)])

    def times_shown(turns, **options):
        shown = blocks(turns, Clock.of(candidate), mask=str, **options)
        return sum(item.text.count("x = 2") for block in shown for item in block.items)

    assert times_shown(turns) == 2
    assert times_shown([turn for turn in turns if turn.kind == "answer"]) == 2
    assert times_shown(turns, cut=False) == 4
