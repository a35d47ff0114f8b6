"""The text that a command line puts into files: by echo, sed, a here-document or a script.

Nothing is run, so only text that the command spells out is found.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_COMMAND_CHARS = 500_000
MAX_NESTING = 2

_TOKEN = re.compile(
    r"""(?P<skip>[ \t]++|\\\n|\#[^\n]*+)|(?P<heredoc><<-?(?!<))|(?P<herestring><<<)"""
    r"""|(?P<copy>\d?>&[\d-]|2>>?[ \t]*+[^\s;&|]*+|<)|(?P<redirect>[1&]?>[>|]?)"""
    r"""|(?P<end>&&|\|\||[;&\n()])|(?P<pipe>\|)"""
    r"""|(?P<word>(?:[^\s;&|<>()'"\\]++|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.)++)""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""(\$?)'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?|\\(.)""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_KEYWORD = re.compile(r"\w+=.*|sudo|env|xargs|time|then|do|else|uv|run|exec|[{!]|-\w+", re.DOTALL)
_INTERPRETER = re.compile(r"python[\d.]*|py|node|deno|bun|ruby|perl|php|[gm]?awk|pwsh|powershell")
_POWERSHELL_WRITERS = {"set-content", "add-content", "out-file"}
_WRITES_A_FILE = re.compile(
    r"(?<!stdout)(?<!stderr)\.write(?:_text|_bytes|lines)?\(|(?:write|append)(?:Text)?File"
    r"|file_put_contents|\bfile=(?!sys)|inplace=True|(?:Set|Add)-Content"
)
_LITERAL = re.compile(
    r'''\#[^\n]*+|(r?)(?:"""(.*?)(?:"""|\Z)|\'\'\'(.*?)(?:\'\'\'|\Z)|`((?:[^`\\]++|\\.)*+)`?'''
    r"""|"((?:[^"\\\n]++|\\.)*+)"?|'((?:[^'\\\n]++|\\.)*+)'?)""",
    re.DOTALL,
)
_BEFORE_SOUGHT_TEXT = re.compile(
    r"(?:\.(?:replace(?:All)?|g?subn?!?|find|index(?:Of)?|includes|count|search|split|compile)\("
    r"|\b(?:\w*old\w*|before|needle|search|pattern|anchor|marker) ?= ?\(?|\bassert|\bif)\s*\Z",
    re.IGNORECASE,
)
_SUBSTITUTION = re.compile(
    r"(?<![A-Za-z])s([/|#@!,~:%])((?:(?!\1)[^\\\n]|\\.){0,2000}+)\1((?:(?!\1)[^\\]|\\.){0,20000}+)\1",
    re.DOTALL,
)
_SED_TEXT = re.compile(r"(?:[\d,$]++|(?:/(?:[^/\\\n]|\\.)*+/,?)++) *[aic]\\?\s*+(.+)", re.DOTALL)


@dataclass
class ShellText:
    # Whether it writes to a file at all, even text that it does not spell out.
    writes: bool = False
    lines: list[str] = field(default_factory=list)
    # Text that it looks for, and which was therefore there before.
    removed: list[str] = field(default_factory=list)
    replacements: list[tuple[str, str]] = field(default_factory=list)

    def add(self, text: str) -> None:
        self.lines += text.split("\n")

    def replace(self, old: str, new: str) -> None:
        before, after = old.strip("\n").split("\n"), new.strip("\n").split("\n")
        self.removed += before
        kept = set(before)
        self.lines += [line for line in after if line not in kept]
        # Only the first and the last line of a replacement can be part of a longer one.
        self.replacements += dict.fromkeys([(before[0], after[0]), (before[-1], after[-1])])


@dataclass
class Step:
    """One program in a command line."""

    words: list[str] = field(default_factory=list)
    fed: list[str] = field(default_factory=list)
    # The files that its output goes to, directly or through tee.
    outputs: list[str] = field(default_factory=list)
    # The operator after it: "&&", "||", "|", "&", ";" or a newline; empty at the end.
    then: str = ""

    @property
    def arguments(self) -> list[str]:
        """From the program's name on."""
        words = self.words
        if words[:1] == ["find"] and "-exec" in words:
            words = words[words.index("-exec") + 1 :]
        start = next((i for i, w in enumerate(words) if not _KEYWORD.fullmatch(w)), len(words))
        return words[start:]

    @property
    def program(self) -> str:
        return "".join(self.arguments[:1]).rpartition("/")[2]


def shell_text(command: str, depth: int = 0) -> ShellText:
    found = ShellText()
    steps = shell_steps(command)
    grouped = any(step.outputs and step.program in ("", "}", "done") for step in steps)
    for step in steps:
        program, words = step.program, step.arguments[1:]
        to_file = any(not path.startswith("/dev/") for path in step.outputs)
        in_place = any(re.match(r"-[A-Za-z0]{0,4}i|--in-place", word) for word in words)
        found.writes |= to_file
        if program in ("sh", "bash", "zsh") and depth < MAX_NESTING:
            for script in [*step.fed, *words[-1:]]:
                _merge(found, shell_text(script, depth + 1))
        elif program in ("sed", "gsed", "perl") and (in_place or to_file):
            found.writes = True
            for word in words:
                _read_sed(found, word)
        elif _INTERPRETER.fullmatch(program):
            for source in [*step.fed, *words]:
                _merge(found, script_text(source, prints_to_file=to_file))
        elif program in ("echo", "printf") and (to_file or grouped):
            for text in _printed(program, words):
                found.add(text)
        elif program in ("cat", "tee") and (to_file or grouped):
            found.add("\n".join(step.fed))
        elif program.lower() in _POWERSHELL_WRITERS:
            found.writes = True
            found.add("\n".join(words))
    return found


def script_text(source: str, *, prints_to_file: bool = False) -> ShellText:
    """The strings in a program that writes files. Its own code goes into none."""
    found = ShellText(writes=prints_to_file or bool(_WRITES_A_FILE.search(source)))
    sought = None
    for literal in _LITERAL.finditer(source[:MAX_COMMAND_CHARS]) if found.writes else ():
        text = next((group for group in literal.groups()[1:] if group is not None), None)
        if text is None:
            continue
        text = text if literal[1] else _unescaped(text)
        if _BEFORE_SOUGHT_TEXT.search(source[max(literal.start() - 40, 0) : literal.start()]):
            found.removed += text.split("\n")
            sought = text
        elif sought is None:
            found.add(text)
        else:
            found.replace(sought, text)
            sought = None
    return found


def shell_steps(command: str) -> list[Step]:
    command = command[:MAX_COMMAND_CHARS]
    steps, position, pipeline, previous = [Step()], 0, 0, ""
    heredocs: list[tuple[Step, str]] = []
    piped: list[list[Step]] = []
    latest = steps[0]
    while token := _TOKEN.search(command, position):
        position, kind, step = token.end(), token.lastgroup or "", steps[-1]
        if kind == "word" and previous == "heredoc":
            heredocs.append((step, _unquoted(token[0])))
        elif kind == "word":
            into = {"redirect": step.outputs, "herestring": step.fed}.get(previous, step.words)
            into.append(_unquoted(token[0]))
            latest = step
        elif kind in ("end", "pipe"):
            if token[0] not in "()" and not latest.then:
                latest.then = token[0]
            if kind == "end":
                piped.append(steps[pipeline:])
                pipeline = len(steps)
            steps.append(Step())
        if token[0] == "\n":
            for fed, delimiter in heredocs:
                position = _read_heredoc(command, position, delimiter, fed)
            heredocs = []
        previous = previous if kind == "skip" else kind
    for *earlier, last in [*piped, steps[pipeline:]]:
        if last.program == "tee":
            last.outputs[:0] = [word for word in last.arguments[1:] if not word.startswith("-")]
            for step in earlier[-1:]:
                step.outputs += last.outputs[:1]
    return [step for step in steps if step.words or step.outputs]


def _read_heredoc(command: str, start: int, delimiter: str, step: Step) -> int:
    position = start
    while position < len(command):
        end = command.find("\n", position) + 1 or len(command)
        if command[position:end].strip() == delimiter:
            step.fed.append(command[start:position])
            return end
        position = end
    step.fed.append(command[start:])
    return position


def _printed(program: str, words: list[str]) -> Iterator[str]:
    if program == "printf":
        yield from map(_unescaped, words)
        return
    text = " ".join(word for word in words if word not in ("-e", "-n", "-E", "-ne", "-en"))
    yield text
    # Whether echo reads escapes depends on the shell.
    if "\\" in text:
        yield _unescaped(text)


def _read_sed(found: ShellText, script: str) -> None:
    if added := _SED_TEXT.fullmatch(script):
        found.add(_unescaped(added[1], keep=False))
        return
    for _, old, new in _SUBSTITUTION.findall(script):
        literal = _unescaped(old.removeprefix("^").removesuffix("$"), keep=False)
        found.replace(literal, _unescaped(new.removeprefix("&"), keep=False))


def _merge(found: ShellText, more: ShellText) -> None:
    found.writes |= more.writes
    found.lines += more.lines
    found.removed += more.removed
    found.replacements += more.replacements


def _unquoted(word: str) -> str:
    def plain(quoted: re.Match[str]) -> str:
        if quoted[2] is not None:
            return _unescaped(quoted[2]) if quoted[1] else quoted[2]
        return quoted[4] or re.sub(r'\\(["$`\\])', r"\1", quoted[3])

    return _QUOTING.sub(plain, word)


def _unescaped(text: str, *, keep: bool = True) -> str:
    """`keep` leaves the backslash before a character that needs none, as Python does."""

    def plain(escape: re.Match[str]) -> str:
        other = escape[0] if keep and escape[1] not in "\\\"'`$\n" else escape[1]
        return {"n": "\n", "t": "\t"}.get(escape[1], other)

    return _ESCAPE.sub(plain, text)
