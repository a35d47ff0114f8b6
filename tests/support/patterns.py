"""Finds the project's regular expressions, and makes text on which each may backtrack."""

import ast
import importlib
import re
from contextlib import suppress
from pathlib import Path
from re import _parser as syntax
from types import BuiltinMethodType

ROOT = Path(__file__).parents[2]
_CALLS = {"compile", "sub", "subn", "match", "search", "findall", "finditer", "split", "fullmatch"}
_CATEGORIES = {"DIGIT": "1", "SPACE": " \n", "WORD": "a1A"}
_ANY = "a \n/.-"


def find_patterns():
    """Each pattern with its module's path, and whether it is only ever tried at one place."""
    sources = {
        path: path.read_text()
        for package in ("assessments", "proxy", "hermes")
        for path in sorted((ROOT / package).rglob("*.py"))
        if not {"library", "migrations", "demo", "script"} & set(path.parts)
    }
    for path, source in sources.items():
        if "import re\n" not in source:
            continue
        name = path.relative_to(ROOT).with_suffix("")
        module = importlib.import_module(".".join(name.parts).removesuffix(".__init__"))
        found = {}
        for variable, value in vars(module).items():
            uses = set(re.findall(rf"\b{re.escape(variable)}\b(?! [=:])(\.\w+)?", source))
            for pattern in _patterns_in(value) if variable[:2] != "__" else ():
                found[pattern] = bool(uses) and uses <= {".match", ".fullmatch", ".pattern"}
        for call in ast.walk(ast.parse(source)):
            match call:
                case ast.Call(ast.Attribute(ast.Name("re"), verb), [_, *_]) if verb in _CALLS:
                    # A pattern that needs a function's variables has to be tested through it.
                    with suppress(NameError):
                        found.setdefault(_compiled(call, module), verb in ("match", "fullmatch"))
        yield from ((str(name), pattern, anchored) for pattern, anchored in found.items())


def _compiled(call, module):
    def value(node):
        return eval(ast.unparse(node), vars(module))

    given = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
    flags = [value(node) for node in given if re.match(r"re\.[A-Z]", ast.unparse(node))]
    return re.compile(value(call.args[0]), *flags)


def _patterns_in(value, depth=3):
    if isinstance(value, re.Pattern):
        yield value
    elif depth and isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _patterns_in(item, depth - 1)
    elif isinstance(value, BuiltinMethodType):
        yield from _patterns_in(value.__self__, 0)


def repeated_texts(pattern, chance, walks):
    """Pairs of an opening and a piece to repeat: parts of texts that the pattern would match."""
    source = pattern.pattern
    source = source.decode("latin-1") if isinstance(source, bytes) else source
    tree = syntax.parse(source, pattern.flags)
    pairs = dict.fromkeys(("", piece) for piece in _ANY)
    for _ in range(walks):
        text, loops = [], []
        _walk(tree, chance, text, loops)
        for start, end in loops:
            opening, piece = "".join(text[:start]), "".join(text[start:end])
            pairs |= dict.fromkeys([(opening, piece), ("", opening + piece), ("", opening)])
            pairs[("", opening + piece + chance.choice(" \n"))] = None
            pairs[(opening, piece + "".join(text[end : end + chance.randint(1, 12)]))] = None
    return [(opening, piece) for opening, piece in pairs if piece]


def _walk(tree, chance, text, loops):
    for code, value in tree:
        match code.name:
            case "LITERAL":
                text.append(chr(value))
            case "ANY" | "NOT_LITERAL":
                text.append(chance.choice([*_ANY, *text[-3:]]))
            case "IN":
                text.append(_member(value, chance, text))
            case "BRANCH":
                _walk(chance.choice(value[1]), chance, text, loops)
            case "SUBPATTERN":
                _walk(value[3], chance, text, loops)
            case "ATOMIC_GROUP":
                _walk(value, chance, text, loops)
            case "ASSERT" if chance.random() < 0.7:
                _walk(value[1], chance, text, loops)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = value
                start = len(text)
                for _ in range(max(least, chance.random() < 0.7)):
                    _walk(body, chance, text, loops)
                if most > 1:
                    loops.append((start, len(text)))


def _member(members, chance, text):
    code, value = chance.choice(members)
    if members[0][0].name == "NEGATE" or "NOT" in str(value):
        return chance.choice([*_ANY, *text[-3:]])
    if code.name == "CATEGORY":
        return chance.choice(_CATEGORIES[value.name.removeprefix("CATEGORY_")])
    return chr(value if code.name == "LITERAL" else value[0])
