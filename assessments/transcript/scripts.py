"""Reads the edits and commands out of the JavaScript that Codex's `exec` tool runs.

The script is never run. Its syntax tree is followed far enough to know which strings, lists and
objects reach the tools. Anything else is unknown (None), and both arms of a branch count.
"""

import math
import re
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from assessments.transcript.actions import Action, call_actions
from proxy.protocols.values import join_pieces

# A script that is longer, loops further or builds more text is read only that far.
MAX_SCRIPT_BYTES = 500_000
MAX_STEPS = 20_000
MAX_BUILT_ITEMS = 2_000_000
MAX_ACTIONS = 200
MAX_PASSES = 20

_CHUNK_BYTES = 1024
_JAVASCRIPT = Language(tree_sitter_javascript.language())
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_WRAPPERS = ("await_expression", "parenthesized_expression", "return_statement")
_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}

Scope = ChainMap[str, Any]


@dataclass(frozen=True)
class _Function:
    node: Node
    scope: Scope


@dataclass(frozen=True)
class _Tool:
    """One of the tools, or with no name the object that holds them."""

    name: str = ""


class _TooMuch(Exception):
    pass


def script_actions(script: str) -> list[Action]:
    """The script's edits and commands, in the order in which it would make them."""
    source = script.encode(errors="replace")[:MAX_SCRIPT_BYTES]
    reader = _Reader()
    with suppress(_TooMuch, RecursionError):
        reader.value(_parse(source), ChainMap({"tools": _Tool()}))
    return reader.actions[:MAX_ACTIONS]


def _parse(source: bytes) -> Node:
    """Broken syntax can make the parser read the same text over and over, so that is rationed."""
    reads = count()
    allowed: float = MAX_PASSES * (len(source) // _CHUNK_BYTES + 1)

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if next(reads) < allowed else b""

    tree = Parser(_JAVASCRIPT).parse(read)
    # Nodes fetch their text in the same way.
    allowed = math.inf
    return tree.root_node


class _Reader:
    def __init__(self) -> None:
        self.actions: list[Action] = []
        self.steps, self.room = MAX_STEPS, MAX_BUILT_ITEMS

    def value(self, node: Node | None, scope: Scope) -> Any:
        if node is None:
            return None
        self._spend(0)
        part = node.child_by_field_name
        match node.type:
            case "string" | "template_string":
                return self._string(node, scope)
            case "number" | "property_identifier":
                return _source(node)
            case "identifier" | "shorthand_property_identifier":
                return scope.get(_source(node))
            case "array" | "arguments":
                return self._list(node, scope)
            case "object":
                return self._object(node, scope)
            case "member_expression" | "subscript_expression":
                key = self.value(part("property") or part("index"), scope)
                return _member(self.value(part("object"), scope), key)
            case "variable_declarator" | "assignment_expression":
                given = self.value(part("value") or part("right"), scope)
                _bind(part("name") or part("left"), given, scope)
            case "binary_expression" | "augmented_assignment_expression":
                return self._operation(node, scope)
            case "call_expression":
                return self._call(node, scope)
            case "for_in_statement":
                items = self.value(part("right"), scope)
                for item in tuple(items) if isinstance(items, list) else [None]:
                    self._spend(node.end_byte - node.start_byte)
                    _bind(part("left"), item, scope)
                    self.value(part("body"), scope)
            case kind if kind in _FUNCTIONS:
                return _Function(node, scope)
            case _:
                return self._children(node, scope)
        return None

    def _children(self, node: Node, scope: Scope) -> Any:
        children = _named(node)
        for child in children:
            if child.type == "function_declaration":
                _bind(child.child_by_field_name("name"), _Function(child, scope), scope)
        values = [self.value(child, scope) for child in children]
        returns = children and children[-1].type == "return_statement"
        return values[-1] if values and (returns or node.type in _WRAPPERS) else None

    def _string(self, node: Node, scope: Scope, *, raw: bool = False) -> str:
        texts = []
        self._spend(node.end_byte - node.start_byte)
        for child in node.named_children:
            text = _source(child)
            if child.type == "template_substitution":
                known = self.value(next(iter(_named(child)), None), scope)
                text = known if isinstance(known, str) else text
            elif child.type == "escape_sequence" and not raw:
                text = _ESCAPE.sub(_unescape, text)
            texts.append(text)
        # Two escapes may spell the halves of one character.
        return join_pieces([self._joined("", texts)])

    def _list(self, node: Node, scope: Scope) -> list[Any]:
        items: list[Any] = []
        for child in _named(node):
            if child.type != "spread_element":
                items.append(self.value(child, scope))
            elif isinstance(spread := self.value(child.named_child(0), scope), list):
                self._spend(len(spread))
                items += spread
        return items

    def _object(self, node: Node, scope: Scope) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for child in _named(node):
            if child.type == "pair":
                key = self.value(child.child_by_field_name("key"), scope)
                given = self.value(child.child_by_field_name("value"), scope)
                fields[key if isinstance(key, str) else ""] = given
            elif child.type != "spread_element":
                fields[_source(child)] = self.value(child, scope)
            elif isinstance(spread := self.value(child.named_child(0), scope), dict):
                self._spend(len(spread))
                fields |= spread
        return fields

    def _operation(self, node: Node, scope: Scope) -> Any:
        left, operator, right = map(node.child_by_field_name, ("left", "operator", "right"))
        sides = [self.value(left, scope), self.value(right, scope)]
        if _source(operator) not in ("+", "+=") or not any(isinstance(s, str) for s in sides):
            return sides[0] if _source(operator) in ("||", "??") else None
        text = self._joined("", [side if isinstance(side, str) else "…" for side in sides])
        if _source(operator) == "+=":
            _bind(left, text, scope)
        return text

    def _call(self, node: Node, scope: Scope) -> Any:
        callee, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not (callee and given):
            return None
        if given.type == "template_string":
            return self._string(given, scope, raw=True)
        if callee.type != "member_expression":
            return self._apply(self.value(callee, scope), self._list(given, scope))
        owner = self.value(callee.child_by_field_name("object"), scope)
        method, arguments = (
            _source(callee.child_by_field_name("property")),
            self._list(given, scope),
        )
        if isinstance(function := _member(owner, method), _Function | _Tool):
            return self._apply(function, arguments)
        return self._built_in(owner, method, arguments)

    def _built_in(self, owner: Any, method: str, arguments: list[Any]) -> Any:
        first = arguments[0] if arguments else None
        match method, owner:
            case "join", list():
                texts = [item if isinstance(item, str) else "…" for item in owner]
                return self._joined(first if isinstance(first, str) else ",", texts)
            case "push", list():
                owner += arguments
            case "map" | "forEach" | "flatMap", list():
                return [self._apply(first, [item]) for item in tuple(owner)]
            case "map" | "forEach" | "flatMap" | "then", _:
                self._apply(first, [None])
            case "trim" | "trimStart" | "trimEnd", str():
                return owner.strip()
            case "split", str() if isinstance(first, str) and first:
                self._spend(len(owner))
                return owner.split(first)
            case "entries" | "values", None if isinstance(first, dict):
                self._spend(len(first))
                return [[*pair] if method == "entries" else pair[1] for pair in first.items()]
            case "stringify", None if isinstance(first, str):
                return self._joined("", ['"', first.replace('"', '\\"'), '"'])
        return None

    def _apply(self, function: Any, arguments: list[Any]) -> Any:
        self._spend(0)
        if isinstance(function, _Function):
            part, scope = function.node.child_by_field_name, function.scope.new_child()
            several = part("parameters")
            self._spend(function.node.end_byte - function.node.start_byte)
            _bind(
                several or part("parameter"),
                arguments if several else _member(arguments, "0"),
                scope,
            )
            return self.value(part("body"), scope)
        if isinstance(function, _Tool) and arguments:
            self._use_tool(function.name, arguments[0])
        return None

    def _use_tool(self, name: str, given: Any) -> None:
        if isinstance(given, dict):
            # Lists may hold themselves, so only their strings go on.
            given = {
                key: [word for word in held if isinstance(word, str)]
                if isinstance(held, list)
                else held
                for key, held in given.items()
                if isinstance(held, str | list)
            }
            for held in given.values():
                self._spend(len(held) if isinstance(held, str) else sum(map(len, held)))
        elif isinstance(given, str):
            self._spend(len(given))
        self.actions += call_actions(name, given)

    def _joined(self, separator: str, texts: list[str]) -> str:
        self._spend(sum(map(len, texts)) + (len(separator) + 1) * len(texts))
        return separator.join(texts)

    def _spend(self, items: int) -> None:
        self.steps, self.room = self.steps - 1, self.room - items
        if self.steps < 0 or self.room < 0 or len(self.actions) >= MAX_ACTIONS:
            raise _TooMuch


def _bind(pattern: Node | None, given: Any, scope: Scope) -> None:
    if pattern is None:
        return
    if pattern.type in ("array_pattern", "formal_parameters"):
        for index, inner in enumerate(_named(pattern)):
            _bind(inner, _member(given, str(index)), scope)
    elif pattern.type == "object_pattern":
        for inner in _named(pattern):
            key = inner.child_by_field_name("key") or inner.child_by_field_name("left") or inner
            _bind(inner.child_by_field_name("value") or key, _member(given, _source(key)), scope)
    elif pattern.type == "assignment_pattern":
        _bind(pattern.child_by_field_name("left"), given, scope)
    else:
        scope[_source(pattern)] = given


def _member(owner: Any, key: Any) -> Any:
    if not isinstance(key, str):
        return None
    if isinstance(owner, _Tool):
        return _Tool(key)
    if isinstance(owner, list) and key.isdecimal() and len(key) < 6 and int(key) < len(owner):
        return owner[int(key)]
    return owner.get(key) if isinstance(owner, dict) else None


def _named(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _source(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _unescape(found: re.Match[str]) -> str:
    escape = found[1]
    if len(escape) > 1:
        return chr(int(escape[1:].strip("{}"), 16))
    return _ESCAPED.get(escape, escape)
