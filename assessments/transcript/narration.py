"""An answer without the edits written out in it, for pages that show those as diffs."""

from collections.abc import Collection

from assessments.coding_tools.cline import TAGGED_EDITS
from assessments.transcript.edits import (
    Fence,
    edits_in_text,
    fences,
    file_name,
    search_replace_edits,
    text_lines,
)
from assessments.transcript.tags import split_blocks

IN_ITS_PLACE = "*(edit shown below)*"


def without_edits(text: str, paths: Collection[str]) -> str:
    """`paths` are those of the edits that were read from this text."""
    tagged = split_blocks(text, lambda tag: tag in TAGGED_EDITS)
    if any(block.tag for block in tagged):
        return "\n\n".join(IN_ITS_PLACE if block.tag else block.whole for block in tagged)
    lines, found = text_lines(text), list(fences(text))
    edits = [fence for fence in found if _holds_edit(fence, lines)]
    # A listing under a file's name is an edit only where no other notation is used.
    edits = edits or [fence for fence in found if file_name(fence.line_before) in paths]
    for fence in reversed(edits):
        lines[fence.span] = [IN_ITS_PLACE, ""]
    return "\n".join(lines)


def _holds_edit(fence: Fence, lines: list[str]) -> bool:
    written = "\n".join(lines[fence.span])
    return bool(search_replace_edits(written, "the last file") or edits_in_text(written))
