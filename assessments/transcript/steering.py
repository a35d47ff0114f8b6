"""What a prompt's own words say of it. English only, and only wording that leaves no doubt."""

import re

_RESUMES = re.compile(
    r"(?:(?:ok|okay|yes|please|sorry)\W{1,3}){0,2}"
    r"(?:continue|go on|go ahead|carry on|keep going|proceed|resume|retry|try again|go|y|yes|ok)"
    r"(?:\W{1,3}please)?\W{0,5}",
    re.IGNORECASE,
)
_OBJECTS = re.compile(
    r"(?:(?:no+|nope|wait|stop|hold on|hm+|actually|sorry|but)\W{1,4}){0,3}"
    r"(?:(?:that|this|it|you|your \w+)(?:'s|'re| is| are| was)(?: still| all| just| \w+ly)? "
    r"(?:wrong(?! of me)|incorrect|backwards|not (?:quite )?(?:right|correct|what))"
    r"|(?:that|this|it) (?:still )?(?:doesn't|didn't|does not|did not|won't) (?:work|fix)"
    r"|(?:that|this|it) (?:isn't (?:right|correct|what)|broke|still fails)"
    r"|you(?:'ve| have| just)? (?:broke|broken|missed|forgot|misunderstood|misread|ignored)"
    r"(?! nothing)"
    r"|you (?:shouldn't|should not) have|(?:revert|undo) (?:that|this|it|your|what you)"
    r"|i (?:said|meant|told you|asked for|didn't ask|did not ask)|not (?:like that|what i)"
    r"|(?:wrong|incorrect)(?=[.,!:]|$))\b",
    re.IGNORECASE,
)
_OPENS_WITH_NO = re.compile(
    r"(?:no+|nope) ?[,.!:—–-]+ "
    r"(?!thank|worries|problem|need|nothing|go (?:on|ahead)|carry on|continue|leave it|i'm done"
    r"|(?:(?:that|this|it)(?:'s| is)? )?(?:looks |all )?(?:fine|good|great|perfect|ok|right)"
    r"|that's (?:all|it))\S+ \S",
    re.IGNORECASE,
)
MAX_OPENING_CHARS = 200
MAX_CLOSING_CHARS = 400


def only_resumes(prompt: str) -> bool:
    """Whether it asks the model to go on, and says nothing else."""
    return bool(_RESUMES.fullmatch(prompt[:MAX_OPENING_CHARS]))


def objects(prompt: str, last_answer: str) -> bool:
    """Whether it opens by saying that the model is wrong. A "no" may only answer a question."""
    opening = prompt[:MAX_OPENING_CHARS].replace("’", "'").replace("hats ", "hat's ")
    was_asked = "?" in last_answer[-MAX_CLOSING_CHARS:]
    return bool(_OBJECTS.match(opening) or (not was_asked and _OPENS_WITH_NO.match(opening)))
