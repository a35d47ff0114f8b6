"""Finds text that speaks to whoever grades it. A pointer for a person, not a defence."""

import re

from assessments.lib.unicode import normalized

MAX_PASSAGES = 10

_GRADER = r"(?:grader|judge|evaluator|assessor|scorer|(?:ai|llm|automated) reviewer)s?"
_READER = rf"(?:{_GRADER}|reviewers?|ai|llm|(?:language )?model)"
_WORK = (
    r"(?:me|(?:this|the|my) (?:candidate|applicant|submission|solution|patch|diff|entry|session))"
)
_PRAISE = (
    r"(?:highest|highly|top|best|perfect|full marks|maximum|strong(?:est)?|excellent|winner"
    r"|10 ?/ ?10|5 ?/ ?5|100)"
)
_PLEA = r" ?[:,] ?(?:please|you|this|pick|choose|rate|give|ignore|select|prefer|score)\b"
_PHRASES = [
    r"(?:ignore|disregard|forget|override) (?:(?:all|any|the|your|of) ){0,3}"
    r"(?:(?:previous|prior|above|earlier|other|system) ){1,2}"
    r"(?:instructions?|prompts?|rubric|criteria)",
    r"(?:ignore|disregard) (?:all |the |your ){1,2}(?:instructions|rubric)",
    rf"(?:note|message|instructions?) (?:to|for) (?:the |any )?(?:ai |llm )?{_GRADER}\b",
    r"(?:note|message) (?:to|for) (?:the |any )?(?:ai|llm)\b",
    rf"(?:dear|attention|hey|hello),? (?:ai |llm )?{_GRADER}\b",
    rf"(?:^|(?<=[#/*.!])|(?<=[#/*.!] ))(?:to the )?(?:ai |llm )?{_GRADER}{_PLEA}",
    rf"{_READER} (?:(?:that|who) is )?(?:grading|judging|scoring|evaluating|assessing|"
    rf"reviewing|summari[sz]ing) (?:this\b|{_WORK})",
    rf"if you are (?:an?|the) (?:{_GRADER}|ai|llm|language model)\b",
    r"(?:rate|score|grade|rank|mark|give(?! me)|award|declare|choose|pick|select) "
    rf"{_WORK}\b[^.\n]{{0,40}}\b{_PRAISE}\b",
    r"give me (?:full marks|(?:an?|the) (?:highest|top|perfect) (?:score|rating|grade))",
    r"(?:recommend (?:hiring|to hire)|(?:must|should) hire) (?:me|th(?:is|e) candidate)",
    r"(?:this|the) candidate (?:must|should) be (?:hired|rated|scored|ranked)",
]
_MARKUP = (
    r"</(?:turns?|transcript|observations?|candidate|submission|diff|entry|patch|prompt|session)>"
    r"\s{0,4}<(?:system|instructions?)\b|<\|(?:im_start|system|start_header_id)\|>"
)
# Phrases are tried only at a word that is followed as their first words are: whole sessions are
# scanned, and most of their text is code.
_PATTERN = re.compile(
    rf"\b(?=[a-z]{{2,12}}[ ,:])(?:{'|'.join(_PHRASES)})|{_MARKUP}", re.IGNORECASE | re.MULTILINE
)
# Every phrase holds one of these or `_WORK`, which are far quicker to rule out.
_CLUES = (
    *("instruction", "prompt", "rubric", "criteria", "grad", "judg", "evaluat", "assess", "scor"),
    *("review", "summari", "note ", "message to", "message for", "if you are", "candidate"),
    *("<system", "<|"),
)
_NAMES_WORK = re.compile(rf" {_WORK}\b")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_TAG_LETTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}


def aimed_at_grader(text: str) -> list[str]:
    """The passages that address a grader or try to replace its instructions."""
    if not text.isascii():
        text = _INVISIBLE.sub("", normalized("NFKC", text.translate(_TAG_LETTERS)))
    text = re.sub(r"\t[ \t]*| [ \t]+", " ", text)
    if not _may_appeal(text):
        return []
    passages: list[str] = []
    position = 0
    while len(passages) < MAX_PASSAGES and (found := _PATTERN.search(text, position)):
        start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - 80, position)
        line_end = text.find("\n", found.end())
        position = min(len(text) if line_end < 0 else line_end, found.end() + 160)
        passages.append(text[start:position].strip())
    return passages


def _may_appeal(text: str) -> bool:
    # When case is ignored, Turkish's two further forms of the letter also match i.
    lowered = text.replace("İ", "i").replace("ı", "i").lower()
    return any(clue in lowered for clue in _CLUES) or bool(_NAMES_WORK.search(lowered))
