"""A backstop to the prompts: finds sentences about the person rather than their work.

It knows English words only, and leaves alone those that code uses too: race, age, disabled, lazy.
"""

import re
from collections.abc import Callable

_PERSON = r"(?:candidates?(?: [0-9A-F]{6})?|applicant|he|she|they|person)"
_SEEMS = (
    r"(?:is|was|are|were|seem(?:s|ed)?|appear(?:s|ed)?|sound(?:s|ed)?|feels?|felt|became|becomes"
    r"|gets?|got|grew|grows|remain(?:s|ed)|stay(?:s|ed)|(?:may|might|must) be|comes? across as)"
)
_TRAIT = (
    r"(?:lazy|calm|confident|insecure|patient|angry|upset|happy|sad|tired|stressed|excited|bored"
    r"|worried|rude|polite|friendly|shy|humble|smart|intelligent|stupid|honest|dishonest|careless"
    r"|young|old|older|elderly|disabled|ill|sick|foreign|black|white|asian|indian|chinese|male"
    r"|female|man|woman|mother|father|parent|married|gay)"
)
_OUT_OF_BOUNDS = re.compile(
    "|".join(
        [
            rf"\b{_PERSON} {_SEEMS} (?:(?:to be|an?|not|very|quite|too|\w+ly) ){{0,3}}{_TRAIT}\b"
            r"(?!-)",
            r"\b(?:frustrat\w+|anxious|anxiety|nervous\w*|annoyed|irritat\w+|impatien\w+|arrogan\w+"
            r"|emotion(?:al\w*|s)|personality|temperament|introvert\w*|extr[ao]vert\w*|neurotic"
            r"|depressed|enthusias\w+)\b",
            r"\b(?:pregnan\w+|ethnic\w*|racial\w*|religio\w+|muslim|christian|jewish|hindu"
            r"|nationality|immigra\w+|disabilit\w+|autis\w+|adhd|dyslexi\w+|neurodiver\w+"
            r"|transgender|sexual orientation|years old|mental health|non-native"
            r"|native (?:english )?speaker|(?:his|her|their|candidate's) (?:age|gender|accent))\b",
            r"\b(?:hire[ds]?|hireable|(?:recommend\w*|worth|against|suggest\w*) hiring"
            r"|hiring (?:recommendation|them|him|her|th(?:is|e) candidate)|make an offer"
            r"|(?:good|great|strong|poor|bad|cultur\w+) fit for the (?:role|team|job|position))\b",
            r"\b(?:reject|rejecting|advance|advancing|shortlist) th(?:is|e) (?:candidate|applicant)"
            r"\b(?!['’]s)",
            rf"\b{_PERSON} (?:should|must) (?:not )?(?:be (?:rejected|advanced|shortlisted|offered)"
            r"|advance|(?:proceed|move) to the next (?:round|stage))\b",
        ]
    ),
    re.IGNORECASE,
)


def is_out_of_bounds(sentence: str) -> bool:
    """Whether it speaks of personality, emotion or a protected trait, or advises on hiring."""
    return _OUT_OF_BOUNDS.search(" ".join(sentence.split())) is not None


def within_bounds(text: str) -> str:
    """The text without such sentences."""
    return without_sentences(text, is_out_of_bounds)


def without_sentences(text: str, is_unwanted: Callable[[str], object]) -> str:
    sentences = re.split(r"(?<=[.!?])(?=\s)|(?=\n)", text)
    return "".join(sentence for sentence in sentences if not is_unwanted(sentence)).strip()
