"""A rule that stands in for the judge's model: more tests and input checks win."""

import re
from typing import NamedTuple

from assessments.demo.tags import Tag, named
from proxy.protocols.values import Json

_RULE = "The demo provider has no model. It counts added tests and input checks, and nothing else."
_CHECK = re.compile(r"\bdef test_|\braise \w")


class _Added(NamedTuple):
    path: str
    line: int
    text: str


def _added_lines(patch: str) -> list[_Added]:
    found, path = [], ""
    for row in patch.split("\n"):
        if heading := re.match(r"=== (.+) \(", row):
            path = heading[1]
        elif line := re.match(r"(\d+) \+(.*\S)", row):
            found.append(_Added(path, int(line[1]), line[2].strip()))
    return found


def _checks(lines: list[_Added]) -> list[_Added]:
    return [line for line in lines if _CHECK.search(line.text)]


def compare(tags: list[Tag]) -> Json:
    added = {tag.attributes["label"]: _added_lines(tag.text) for tag in named(tags, "patch")}
    counts = {side: len(_checks(lines)) for side, lines in added.items()}
    winner = max(counts, key=counts.__getitem__)
    cited = [
        (side, line) for side, lines in added.items() for line in (_checks(lines) or lines)[:2]
    ]
    return {
        "unexpected_outcomes": _RULE,
        "relevant_instructions": "The demo provider does not read the task.",
        "scenario_analysis": " ".join(f"Patch {side} adds {n}." for side, n in counts.items()),
        "synthesis": f"Patch {winner} adds at least as many tests and input checks as the other.",
        "next_steps": [
            {"patch": side, "question": f"What led you to “{line.text[:120]}”?"}
            for side, line in dict(cited).items()
        ],
        "evidence": [
            {"patch": side, "path": line.path, "line": line.line, "note": line.text[:200]}
            for side, line in cited
        ],
        "winner": winner,
    }


def explain(tags: list[Tag]) -> str:
    result = named(tags, "result")[0].text.partition("\n")[0]
    reasons = []
    for solution in named(tags, "solution"):
        name, lines = f"Solution {solution.attributes['number']}", _added_lines(solution.text)
        for line in (_checks(lines) or lines)[:1]:
            place = f"({name}, {line.path}:{line.line})"
            reasons.append(
                f"Tests and input checks added by {name}: {len(_checks(lines))} {place}."
            )
    return f"{result} {_RULE}\n---\n{' '.join(reasons)}"
