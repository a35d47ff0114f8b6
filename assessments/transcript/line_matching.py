"""Says whether lines of code are the same, whatever a formatter has done to them.

One line equals another if they differ only in white space, the kind of quotes, or a closing comma
or semicolon. A statement also equals itself broken into other lines; only then are brackets
ignored, since formatters add them on wrapping. Time is linear in the lines on both sides.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import Protocol

MIN_CHARACTERS = 12
MAX_WRAPPED_LINES = 40
MAX_WRAPPED_CHARACTERS = 500
# Past this many, further lines are matched one by one.
MAX_WRAPPED_STATEMENTS = 200_000
MAX_REPLACEMENT_PLACES = 1000
# A longer line is matched only whole.
MAX_REPLACED_CHARACTERS = 5000
# A replacement with no whole word in it costs a search through all the lines.
MAX_SEARCHES = 500

_SAME = str.maketrans({"'": '"', "\ufeff": None, "\u200b": None})
_WRAPPING = str.maketrans("", "", '(){},;"\\')
_INNER_WORD = re.compile(r"(?<=\W)\w++(?=\W)")
_LAST_COMMA = re.compile(r",(?=[)\]}])")
_ARROW_PARAMETER = re.compile(r"\((\w{1,80})\)=>")
_CONTINUES = re.compile(r"[-)\]}>{.+*/%&|?:=<]|(?:and|or|if|else|for|in|where)\b")

# A line's text and 0; or a statement's text without brackets, and the length of its first line.
Key = tuple[str, int]


class Written(Protocol):
    @property
    def lines(self) -> Sequence[str]: ...

    @property
    def replacements(self) -> Sequence[tuple[str, str]]: ...


def normal_form(line: str) -> str:
    text = "".join(line.split())
    text = text.replace("'", '"') if text.isascii() else text.translate(_SAME)
    if "," in text:
        text = _LAST_COMMA.sub("", text)
    if "=>" in text:
        text = _ARROW_PARAMETER.sub(r"\1=>", text)
    return text.rstrip(",;")


def fingerprint(line: str, min_characters: int = MIN_CHARACTERS) -> str:
    """What a line is compared by: empty if it is too short to say who wrote it."""
    text = normal_form(line)
    return text if _is_distinctive(text, min_characters) else ""


class LineIndex:
    """Consecutive lines, ready to be looked for in other text."""

    def __init__(self, lines: Sequence[str], min_characters: int = MIN_CHARACTERS) -> None:
        self.forms = [normal_form(line) for line in lines]
        self.places: defaultdict[Key, list[range]] = defaultdict(list)
        self._first_lengths: defaultdict[str, set[int]] = defaultdict(set)
        for number, form in enumerate(self.forms):
            if _is_distinctive(form, min_characters):
                self.places[form, 0].append(range(number, number + 1))
        bare = [form.translate(_WRAPPING) for form in self.forms]
        for start in range(len(lines)):
            if len(self._first_lengths) > MAX_WRAPPED_STATEMENTS:
                break
            for text, end in _statements(lines, bare, start):
                if _is_distinctive(text, MIN_CHARACTERS):
                    self.places[text, len(bare[start])].append(range(start, end))
                    self._first_lengths[text].add(len(bare[start]))
        self._searches = 0
        self._openings = {text[:MIN_CHARACTERS] for text in self._first_lengths}

    def matches(self, lines: Sequence[str]) -> Iterator[tuple[Key, range]]:
        """The keys in `places` that these lines hold, each with the lines that hold it."""
        forms = [normal_form(line) for line in lines]
        bare = [form.translate(_WRAPPING) for form in forms]
        for start, form in enumerate(forms):
            if (form, 0) in self.places:
                yield (form, 0), range(start, start + 1)
            for text, end in _statements(lines, bare, start, self._openings):
                if lengths := self._first_lengths.get(text):
                    # Lines that break at the same place must be equal in their brackets too.
                    for length in lengths - {len(bare[start])}:
                        yield (text, length), range(start, end)
                    break

    def replaced(self, old: str, new: str, before: Container[str]) -> Iterator[Key]:
        """Lines that came of putting `new` for `old` in a line whose normal form is in `before`."""
        old, new = normal_form(old), normal_form(new)
        if not (old and new) or old == new:
            return
        for number in islice(self._holding(new), MAX_REPLACEMENT_PLACES):
            form = self.forms[number]
            limit = MAX_REPLACED_CHARACTERS
            if len(form) > limit or form.count(new) * len(old) > limit:
                continue
            was = (form.replace(new, old), form.replace(new, old, 1))
            if new in form and (form, 0) in self.places and any(line in before for line in was):
                yield form, 0

    def written_by(self, write: Written, before: Collection[str] = ()) -> set[int]:
        """The numbers of the lines that a write explains. `before` is the file as it was."""
        keys = {key for key, _ in self.matches(write.lines)}
        known = set(map(normal_form, before)) if write.replacements else set()
        for old, new in write.replacements if known else ():
            keys.update(self.replaced(old, new, known))
        return self.numbers(keys)

    def carried_from(self, old_lines: Sequence[str]) -> dict[int, int]:
        """For each line that was only moved or reformatted, its number among the old lines."""
        sources: dict[Key, int] = {}
        for key, source in self.matches(old_lines):
            sources.setdefault(key, source.start)
        # An equal line is written last, since it is the surer sign.
        keys = sorted(sources, key=lambda key: not key[1])
        return {number: sources[key] for key in keys for number in self.numbers([key])}

    def numbers(self, keys: Iterable[Key]) -> set[int]:
        return {number for key in keys for place in self.places[key] for number in place}

    def _holding(self, text: str) -> Iterator[int]:
        """The lines that may hold this text: those with its rarest word, if it has a whole one."""
        if words := _INNER_WORD.findall(text):
            yield from min((self._by_word.get(word, []) for word in words), key=len)
            return
        self._searches += 1
        position = 0
        while (
            self._searches <= MAX_SEARCHES and (position := self._joined.find(text, position)) >= 0
        ):
            number = bisect_right(self._starts, position) - 1
            position = self._starts[number + 1]
            yield number

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, form in enumerate(self.forms):
            for word in set(_INNER_WORD.findall(form)):
                numbers[word].append(number)
        return numbers

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self.forms)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(form) + 1 for form in self.forms), initial=0))


def _is_distinctive(text: str, min_characters: int) -> bool:
    return len(text) >= min_characters and sum(map(str.isalnum, text[:200])) >= min_characters // 2


def _statements(
    lines: Sequence[str], bare: list[str], start: int, openings: Container[str] | None = None
) -> Iterator[tuple[str, int]]:
    """The line at `start`, then that line with each further one that could be its continuation."""
    if not bare[start]:
        return
    text, indent = "", _indent(lines[start])
    for number in range(start, min(start + MAX_WRAPPED_LINES, len(lines))):
        if number > start and not _continues(lines[number - 1], lines[number], indent):
            return
        text += bare[number]
        if len(text) > MAX_WRAPPED_CHARACTERS:
            return
        if len(text) < MIN_CHARACTERS or not bare[number]:
            continue
        if openings is not None and text[:MIN_CHARACTERS] not in openings:
            return
        yield text, number + 1


def _continues(previous: str, line: str, first_indent: int) -> bool:
    indent = _indent(line)
    if indent == len(line) or indent < first_indent:
        return False
    return (
        indent > first_indent
        or previous.rstrip().endswith((",", "\\", "("))
        or bool(_CONTINUES.match(line, indent))
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
