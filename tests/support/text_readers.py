"""Every function that reads users' text, with pieces of its notation to repeat and leave open."""

from contextlib import suppress
from itertools import count

from assessments.api.exchanges import _mask_strings
from assessments.candidate_import.candidate_list import read_text
from assessments.coding_tools.parser import DIFFS, WHOLE_FILES
from assessments.coding_tools.registry import KNOWN, UNKNOWN
from assessments.diffs.changed_words import changed_parts
from assessments.diffs.fingerprints import fingerprints
from assessments.diffs.parser import parse_diff
from assessments.diffs.rewriting import rewrite_diff
from assessments.documents.reading import tidy
from assessments.judge.citations import split_account
from assessments.lib.errors import Refused
from assessments.lib.junit import BadReport, read_reports
from assessments.llm.injection import aimed_at_grader
from assessments.masking import masker, mention_finder
from assessments.models.enrollment import Enrollment
from assessments.search.terms import terms
from assessments.submission.matching import Passage, find_origins
from assessments.transcript import narration, outcomes, shell
from assessments.transcript.parts import MessagePart
from assessments.transcript.scripts import script_actions
from assessments.transcript.test_runs import read_run
from assessments.workspace import bodies
from proxy.archive.passages import passage_finder
from proxy.archive.rewriting import rewrite
from proxy.archive.secrets import find_secrets
from proxy.protocols.reading import read_reply

MARIA = Enrollment(name="Maria Garcia", email="maria@example.com")
MASK = masker(MARIA)
PASSAGES = [passage_finder(text) for text in ("_my home_ address", "[a] b", "a*b-c")]
# `<N>` stands for a number that is never the same.
ANY = ["a", " ", "\n", '"', '\\"', "\\", "(", "[", "<", "`", "1", "\u0323\u0301", "<N>"]
NAMES = ["Maria Garcia Lopez ", "maria", "/home/", "a@b.", "Author: ", "@", "\\Users\\"]
SECRETS = ["password=", "sk-", "eyJ", "Bearer ", "://", "curl -u ", "a\0", "KEY=", "hk-" + "a" * 48]
SHELL = [
    "docker ",
    "node ",
    "sh -c ",
    "cat <<A",
    "sed -i s/",
    "pytest ",
    "|",
    ";",
    "'",
    ">",
    "cd a",
]
EDITS = ["```", "a.py\n", "<<<<<<< SEARCH\n", "=======\n", "--- a\n+++ b\n", "*** Add File: a\n"]
TAGS = ["<a<N>_context>\n", "</b>", "<user_query>", "<write_to_file>", "<system-reminder>", "@a "]
DIFF = ["diff --git ", "--- a\n+++ b\n", "@@ -1 +1 @@\n-a\n+b\n", "rename to ", "\x1b[", "\r"]
OUTPUT = ["=", "1 passed", ", ", "[a] ", "\x1b]", "Tests: ", "ok ", "FAIL", "{}", "Ran 1 test\n"]


def _as_each_tool(text):
    for parser in (*KNOWN, UNKNOWN):
        parser.read_user_text(text)
        parser.read_system_text(text)
        parser.read_result(MessagePart("result", text))
        parser.text_actions(text, DIFFS)
        parser.text_actions(text, WHOLE_FILES)
        parser.text_handovers(text)


def _trace(text):
    lines = [f"{'a' * length}; tokens += 1" for length in range(len(text) // 200)]
    passages = [Passage(source, text, "1") for source in ("typed", "shown", "output")]
    edit = Passage("edit", text, "1", replacements=[(text, "a")])
    find_origins([*lines, *text.split("\n")], [*passages, edit])


def _stream(text):
    return b'data: {"delta":"%s"}\n\n' % text.encode()


READERS = {
    "masking": (MASK, NAMES),
    "mentions": (mention_finder([MARIA], ["Maria Garcia Lopez"]), NAMES),
    "raw request": (lambda text: bodies.readable(_stream(text)[6:], MASK), [*NAMES, '{\\"a\\":']),
    "raw request in the API": (lambda text: _mask_strings(f'"{text}', MASK), NAMES),
    "secrets": (find_secrets, [*SECRETS, "-----BEGIN PRIVATE KEY-----"]),
    "secrets in a stream": (lambda t: rewrite(_stream(t), find_secrets, in_pieces=True), SECRETS),
    "passages": (lambda text: [find(text) for find in PASSAGES], ["_", "_my ", "*", "[a] ", "]("]),
    "coding tools": (_as_each_tool, [*TAGS, *EDITS]),
    "narration": (lambda text: narration.without_edits(text, ["a.py"]), [*TAGS, *EDITS]),
    "shell": (lambda text: (shell.shell_edits(text), shell.may_change_files(text)), SHELL),
    "test commands": (lambda text: read_run(text, ""), SHELL),
    "test summaries": (lambda text: read_run("pytest", text, 1), OUTPUT),
    "tool results": (outcomes.read_outputs, OUTPUT),
    "scripts": (script_actions, ["tools.exec_command(", "{", "${", "/*", "=>", "a+", "let a="]),
    "diffs": (parse_diff, DIFF),
    "filtering diffs": (lambda t: rewrite_diff(t.encode(), find_secrets, bytes), [*DIFF, *SECRETS]),
    "changed words": (lambda text: changed_parts([f"-{text}a", f"+{text}b"]), ["a "]),
    "provenance": (_trace, ["; tokens += 1", "\\n", "12| ", "tokens += rate(a),\n"]),
    "similarity": (
        lambda text: fingerprints(enumerate(text.split("\n"))),
        ['"""', "/*", "a = 1\n"],
    ),
    "search": (terms, ["aB", "AB", "_", "北"]),
    "appeals": (aimed_at_grader, ["ignore all ", "rate me ", "grader ", "\t"]),
    "citations": (split_account, ["a.py:1", "Solution 1, ", "a/"]),
    "streams": (
        lambda text: read_reply("chat", text.encode()),
        ["data: ", "{", 'data: {"choices":[{"index":1<N>,"delta":{"content":"a"}}]}\n\n'],
    ),
    "JUnit": (
        lambda text: read_reports([f"<testsuite>{text}".encode()]),
        ["<testcase/>", '<a b="'],
    ),
    "documents": (tidy, ["\r", "\uff9e\u0323"]),
    "candidate lists": (read_text, ["a<N>@example.com", ",", "Email,", "a@", ";"]),
}


def repeated_input(name, chance):
    """A function that reads this many characters: an opening, then one piece over and over."""
    read, notation = READERS[name]
    pieces = [*ANY, *notation, *notation]
    opening = "".join(chance.choices(pieces, k=chance.randint(0, 2)))
    piece = "".join(chance.choices(pieces, k=chance.randint(1, 3)))

    def text_of(length):
        first, *rest = (opening + piece * (length // len(piece)) + "!").split("<N>")
        return first + "".join(f"{n:05}{each}" for n, each in zip(count(), rest, strict=False))

    def read_or_refuse(text):
        with suppress(Refused, BadReport):
            read(text)

    return read_or_refuse, text_of, (opening, piece)
