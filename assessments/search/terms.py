"""The words that text is indexed and searched by, with code identifiers taken apart."""

import re

from assessments.lib.unicode import normalized

_WORD = re.compile(r"\w+")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Scripts that put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can
    could d did do does doing each ever for from had has have having he her hers him his how i if in
    into is it its just ll m me my no nor not of on or other our ours re s she should so some such t
    than that the their theirs them then there these they this those to too us ve very was we were
    what when where which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """`refillRate` and `refill_rate` both give refillrate, refill and rate."""
    if not text.isascii():
        text = _UNSPACED.sub(_character_pairs, normalized("NFKC", text))
    found = []
    for word in _WORD.findall(text):
        found.append(word.replace("_", "").lower())
        if not (word.isalpha() and word.islower()):
            parts = _IDENTIFIER_PART.findall(word) if word.isascii() else word.split("_")
            if len(parts) > 1:
                found += [part.lower() for part in parts]
    return [term for term in found if term and term not in STOP_WORDS]


def _character_pairs(run: re.Match[str]) -> str:
    text = run[0]
    return f" {' '.join(text[at : at + 2] for at in range(max(len(text) - 1, 1)))} "
