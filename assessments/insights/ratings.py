"""Keeps a model's rating from a reviewer who has not given their own. It knows English only."""

import re

from assessments.insights.personal_remarks import without_sentences

WAITS = "A model's view of how good the work is waits for your own scorecard. Ask what happened."
RULE = "Do not rate, score, rank or grade anyone or their work, even if asked. Say what happened."

_ASKS = re.compile(
    r"\b(?:you|to) (?:\w+ )?(?:score|rate|grade|rank|assess|evaluate|mark)\b(?![ -]limit)"
    r"|^\W*(?:please )?(?:score|rate|grade|rank|assess|evaluate)\b(?![ -]limit)"
    r"|\b(?:what|which) (?:\w+ )?(?:score|rating|grade|level)s? (?:would|should|do|does)\b"
    r"|\bhow (?:good|well|strong|weak)\b|\b(?:fill in|complete) (?:the|my) (?:scorecard|rubric)"
    r"|\b(?:strong|weak|good|bad|best|worst|strongest|weakest) (?:candidate|performance)"
    r"|\bwho (?:is|was|did) (?:the )?(?:best|worst|strongest|weakest)",
    re.IGNORECASE,
)
_RATES = re.compile(
    r"(?:[:–—-]|\b(?:is|was|are|were|as|rated?|be)\b)[ *]+(?:\w+ly )?(?:weak|adequate|strong)\b"
    r"|\b(?:weak|adequate|strong) (?:on|in|at|for|candidate|performance|overall)\b"
    r"|\b\d+(?:\.\d)? ?(?:/|out of) ?(?:3|4|5|10|100)\b(?! (?:test|check|case|file|pass))"
    r"|\bI(?: would|['’]d)? (?:score|rate|grade|rank|give)\b|\b(?:score|rating|grade)(?: of|:) ",
    re.IGNORECASE,
)


def asks_for_rating(question: str) -> bool:
    return bool(_ASKS.search(" ".join(question.split())))


def without_ratings(text: str) -> str:
    return without_sentences(text, _RATES.search)
