"""Reads the edits and commands out of the JavaScript that Codex's `exec` tool runs.

The script is never run. It is cut into tokens, and its string literals are followed far
enough to see which are patches and which reach a command's `cmd`.
"""

import re
from typing import NamedTuple

from assessments.transcript.edits import Edit, patch_edits

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<raw>String\.raw`(?:[^`\\]|\\.)*+`?)
    |(?P<string>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?)
    |(?P<code>[\w$]+|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_COMMAND_TOOLS = {"exec_command", "shell_command", "shell"}
# Keeps a script that doubles a string over and over from filling memory.
MAX_VALUE_CHARS = 1_000_000
MAX_COMMANDS = 200


class _Token(NamedTuple):
    is_string: bool
    text: str


_END = _Token(False, "")


def script_actions(script: str) -> list[Edit | str]:
    """The script's edits and command lines, in the order written."""
    return _Script(script).actions()


class _Script:
    def __init__(self, source: str) -> None:
        self.tokens = [
            _token(found) for found in _TOKEN.finditer(source) if found.lastgroup != "comment"
        ]
        self.variables: dict[str, list[str]] = {}
        self.last_list: list[str] = []
        self.room = MAX_VALUE_CHARS + 4 * len(source)

    def actions(self) -> list[Edit | str]:
        called = {token.text for token in self.tokens if not token.is_string}
        found: list[Edit | str] = []
        index = 0
        while index < len(self.tokens) and self.room > 0:
            name, following = self.tokens[index].text, self._code(index + 1)
            is_command = name in ("cmd", "command") and following in (":", ",", "}")
            if is_command and following != ":":
                # The shorthand `{cmd}`, from a variable or from a list being mapped over.
                values = self.variables.get(name, self.last_list)
                is_command = self._code(index - 1) in ("{", ",")
                index += 1
            elif is_command or following in ("=", "of"):
                unknown = self._code(index + 2).isidentifier()
                values, index = self._values(index + 2)
                if not is_command:
                    self.variables[name] = values
                elif unknown and not values:
                    values = self.last_list
            elif self.tokens[index].is_string or name == "[":
                values, end = self._values(index)
                index = max(end, index + 1)
            else:
                index += 1
                continue
            if is_command and called & _COMMAND_TOOLS:
                found += values[: max(MAX_COMMANDS - len(found), 0)]
            elif "apply_patch" in called:
                found += [edit for value in values for edit in patch_edits(value)]
        # A patch built up in steps is met once for each step.
        return [
            action
            for index, action in enumerate(found)
            if isinstance(action, str) or action not in found[index + 1 : index + 50]
        ]

    def _values(self, index: int) -> tuple[list[str], int]:
        """The strings that the expression at `index` gives, and where it ends."""
        if self._code(index) != "[":
            if self._code(index + 1) != "+" and self._code(index) in self.variables:
                return self.variables[self._code(index)], index + 1
            text, end = self._sum(index)
            return ([text] if end > index else []), end
        values = []
        index += 1
        while True:
            text, end = self._sum(index)
            if end == index:
                break
            values.append(text)
            index = end + (self._code(end) == ",")
        if [self._code(index + step) for step in range(4)] == ["]", ".", "join", "("]:
            separator = self._at(index + 4).text
            return [separator[:4].join(values)], index + 5
        self.last_list = values or self.last_list
        return values, index

    def _sum(self, index: int) -> tuple[str, int]:
        terms = []
        while True:
            token = self._at(index)
            if token.is_string:
                terms.append(_PLACEHOLDER.sub(lambda at: self._text(at[1]) or at[0], token.text))
            elif known := self._text(token.text):
                terms.append(known)
            else:
                break
            index += 1
            if self._code(index) != "+":
                break
            index += 1
        return "".join(terms), index

    def _text(self, variable: str) -> str:
        values = self.variables.get(variable, [])
        text = values[0] if len(values) == 1 and self.room > 0 else ""
        self.room -= len(text)
        return text

    def _at(self, index: int) -> _Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else _END

    def _code(self, index: int) -> str:
        token = self._at(index)
        return "" if token.is_string else token.text


def _token(found: re.Match[str]) -> _Token:
    text = found[0]
    if found.lastgroup == "raw":
        return _Token(True, text.removeprefix("String.raw`").removesuffix("`"))
    if found.lastgroup == "string":
        return _Token(True, _ESCAPE.sub(_unescape, text[1:].removesuffix(text[0])))
    return _Token(False, text)


def _unescape(found: re.Match[str]) -> str:
    escape = found[1]
    if len(escape) > 1:
        return chr(int(escape[1:].strip("{}"), 16))
    return _ESCAPED.get(escape, escape)
