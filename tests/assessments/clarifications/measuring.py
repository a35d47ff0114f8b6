"""How the matcher does on labelled questions about the library's tasks."""

import tomllib
from collections import Counter
from pathlib import Path

from assessments.authoring.task_library import library_tasks
from assessments.clarifications.matching import best_match


def measure(name, *, with_keywords=True):
    """The share found of those with an answer, and the share of all that get a wrong one."""
    labelled = tomllib.loads(Path(__file__).with_name(name).read_text())
    counts = Counter()
    for slug, task in library_tasks().items():
        left_out = set() if with_keywords else {"keywords"}
        answers = [each.model_dump(exclude=left_out) for each in task.manifest.clarifications]
        for label, questions in labelled[slug].items():
            wanted = None if label == "none" else answers[int(label) - 1]
            for question in questions:
                given = best_match(question, answers, task.brief)
                counts.update(all=1, answerable=bool(wanted))
                counts.update(found=bool(given and given == wanted))
                counts.update(wrong=bool(given and given != wanted))
    return counts["found"] / counts["answerable"], counts["wrong"] / counts["all"]
