"""Finding the one clarification that a question asks about, without a model.

A wrong answer misleads and a missed one only costs a rephrasing, so a match has to account for much
of the question and stand clear of the next best.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from assessments.clarifications.synonyms import concepts

# A word of the answer tells less than a word of the topic.
ANSWER_WEIGHT = 0.5
# For a word that no clarification has. If the brief lacks it too, it may be the real subject.
BRIEF_ONLY_WEIGHT, NEW_WORD_WEIGHT = 0.15, 0.6
# With nine clarifications. The more there are, the likelier that one fits by chance.
MIN_SCORE = 0.75
MIN_LEAD = 1.1


class Clarification(TypedDict):
    topic: str
    answer: str
    # Other words that people use for the matter. They are searched, and never shown.
    keywords: NotRequired[list[str]]


def best_match(
    question: str, clarifications: Sequence[Clarification], brief: str = ""
) -> Clarification | None:
    held, in_brief = [_words(each) for each in clarifications], Counter(concepts(brief))
    holders = Counter(word for words in held for word in words)

    def weight(word: str) -> float:
        if not holders[word]:
            return (BRIEF_ONLY_WEIGHT if in_brief[word] else NEW_WORD_WEIGHT) * word.isalpha()
        rarity = math.log(1 + len(held) / holders[word]) / math.log(1 + len(held))
        # Every question about the task uses the brief's words.
        return rarity * (0.75 / math.pow(in_brief[word], 0.25) if in_brief[word] else 1)

    asked = {word: weight(word) for word in concepts(question)}
    # One common word must not be enough, however short the question.
    whole = math.sqrt(max(sum(asked.values()), 1))
    scores = [sum(asked[word] * words.get(word, 0) for word in asked) / whole for words in held]
    best, second = [*sorted(scores, reverse=True), 0, 0][:2]
    if (
        not held
        or best < MIN_SCORE * math.sqrt(math.log10(1 + len(held)))
        or best < MIN_LEAD * second
    ):
        return None
    return clarifications[scores.index(best)]


def _words(clarification: Clarification) -> dict[str, float]:
    subject = " . ".join([clarification["topic"], *clarification.get("keywords", [])])
    answer = dict.fromkeys(concepts(clarification["answer"]), ANSWER_WEIGHT)
    return answer | dict.fromkeys(concepts(subject), 1.0)
