"""Keeping a candidate's name and address out of blind reviews and model calls."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

NAME_MARK = "[candidate]"
ADDRESS_MARK = "[address]"
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[A-Za-z]{2,}\b")
_HOME_FOLDER = re.compile(r"(/home/|/Users/|\\Users\\{1,2})[^\s/\\\"'<>:]+")
# A letter on either side makes it another word; digits and underscores do not.
_LETTER = r"[^\W\d_]"
# In JSON and code, the letter of an escape such as \n belongs to no word.
_WORD_START = rf"(?:(?<!{_LETTER})|(?<=\\[nrt]))"
# Tools name a project's folder after its path, and shells prompt with the login name.
_LOGIN = re.compile(r"(?:(?<=-home-)|(?<=-Users-))\w+|(?<![\w.-])[\w.-]{1,32}(?=@[\w-]+:[~/])")


def is_blind(user: User, enrollment: Enrollment) -> bool:
    """For lists and the API. Admins enrol candidates, so they know who they are."""
    return enrollment.assessment.blind_review and not user.is_admin


def display_name(enrollment: Enrollment, *, blind: bool) -> str:
    return str(enrollment) if blind or not enrollment.name else enrollment.name


def masker(enrollment: Enrollment, *, blind: bool = True) -> Callable[[str], str]:
    """A function that hides the candidate's name, login name and any address in a text."""
    if not blind:
        return lambda text: text
    names = _name_pattern(enrollment.name, enrollment.email)

    def mask(text: str) -> str:
        if "@" in text:
            text = _ADDRESS.sub(ADDRESS_MARK, text)
        text = _HOME_FOLDER.sub(lambda found: found[1] + NAME_MARK, text)
        if "@" in text or "-home-" in text or "-Users-" in text:
            text = _LOGIN.sub(NAME_MARK, text)
        return names.sub(NAME_MARK, text) if names else text

    return mask


@functools.lru_cache(maxsize=64)
def _name_pattern(name: str, email: str) -> re.Pattern[str] | None:
    forms = {name, email.partition("@")[0]}
    for words in (re.findall(r"\w+", name), re.findall(r"\w+", without_accents(name))):
        forms |= {" ".join(words), "".join(words), *words}
        if len(words) > 1:
            forms.add(words[0][0] + words[-1])
    forms |= {json.dumps(form)[1:-1] for form in forms}
    choices = [
        # Scripts written without spaces have no word edges to look for.
        re.escape(form) if is_unspaced(form) else f"{_WORD_START}{re.escape(form)}(?!{_LETTER})"
        for form in sorted(forms, key=len, reverse=True)
        if len(form) > 2 or (len(form) == 2 and (form in name.split() or is_unspaced(form)))
    ]
    return re.compile("|".join(choices), re.IGNORECASE) if choices else None


def without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def is_unspaced(word: str) -> bool:
    return all(unicodedata.east_asian_width(letter) == "W" for letter in word)
