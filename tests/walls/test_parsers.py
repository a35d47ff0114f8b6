"""Properties of the small parsers. The larger ones have theirs beside their other tests."""

import gzip
import io
import json
import zipfile
import zlib
from contextlib import suppress

import openpyxl
import pytest
import zstandard
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from rest_framework.exceptions import ParseError

from assessments.api.parsers import StorableJSONParser
from assessments.candidate_import.candidate_list import read_file
from assessments.diffs.paths import unquote
from assessments.documents.reading import read_document
from assessments.documents.sections import PIECE_CHARS, sections
from assessments.insights.quotes import find_quote
from assessments.judge.citations import split_account
from assessments.lib.errors import Refused
from assessments.lib.validators import check_base_url
from assessments.llm import schemas
from assessments.transcript import edits, outcomes, shell
from assessments.transcript.tags import split_blocks
from assessments.transcript.test_runs import runs_tests
from proxy.gateway.bodies import decompress
from proxy.protocols import routes
from proxy.protocols.errors import Rejected
from proxy.protocols.values import is_storable


def soup(*fragments):
    """Text made of a notation's own pieces, in any order, among random characters."""
    return st.lists(st.sampled_from(fragments) | st.text(max_size=3), max_size=25).map("".join)


@st.composite
def damaged(draw, data):
    start = draw(st.integers(0, len(data) - 1))
    return data[:start] + draw(st.binary(max_size=4)) + data[start + draw(st.integers(0, 40)) :]


LINES = st.lists(st.sampled_from(["a", "b", "", " c", "+d", "-e", "@@", "é"]), max_size=12)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


def joined(lines):
    return "".join(f"{line}\n" for line in lines)


def sides(diff):
    lines = diff.split("\n") if diff else []
    return [[line[1:] for line in lines if line[0] != other] for other in "+-"]


@given(LINES, LINES)
def test_a_search_and_replace_block_gives_back_both_sides(old, new):
    block = f"a.py\n```\n<<<<<<< SEARCH\n{joined(old)}=======\n{joined(new)}>>>>>>> REPLACE\n```"
    (edit,) = edits.edits_in_text(block)
    assert (edit.path, sides(edit.diff)) == ("a.py", [old, new])


@given(LINES)
def test_a_patch_that_adds_a_file_gives_back_its_lines(lines):
    added = joined(f"+{line}" for line in lines)
    (edit,) = edits.patch_edits(f"*** Begin Patch\n*** Add File: a.py\n{added}*** End Patch")
    assert (edit.path, sides(edit.diff)) == ("a.py", [[], lines])


@given(LINES, st.sampled_from(["cat > a.py <<'EOF'", "cat <<EOF >a.py", 'tee a.py <<-"EOF"']))
def test_a_here_document_is_a_file_and_never_a_command(lines, opening):
    command = f"{opening}\n{joined([*lines, 'pytest'])}EOF"
    (edit,) = shell.shell_edits(command)
    assert (edit.path, sides(edit.diff)) == ("a.py", [[], [*lines, "pytest"]])
    assert not runs_tests(command)
    assert runs_tests(f"{command}\npytest")


@given(
    soup(
        "\n",
        "a.py\n",
        "```\n",
        "```diff\n",
        "--- a/x\n",
        "+++ b/x\n",
        "+++ /dev/null\n",
        "<<<<<<< SEARCH\n",
        "=======\n",
        ">>>>>>> REPLACE\n",
        "@@\n",
        "+x\n",
        "EOF\n",
        "*** Add File: x\n",
        "*** Move to: y\n",
        "*** End Patch\n",
        "cat > x <<EOF\n",
        "git apply <<EOF\n",
        "apply_patch <<EOF\n",
    )
)
def test_jumbled_edits_are_read_as_storable_text_or_not_at_all(text):
    for edit in edits.edits_in_text(text) + shell.shell_edits(text):
        assert edit.path in text
        assert is_storable(edit.diff) or not is_storable(text)


@given(soup("\n", "<a>", "</a>", "\n<a>", "\n<b x='1'>", "</b>", "\n<c>", "</c>"))
def test_cutting_out_tagged_blocks_loses_only_white_space(text):
    blocks = split_blocks(text, lambda tag: tag != "c")
    assert "".join("".join(block.whole for block in blocks).split()) == "".join(text.split())
    assert {block.tag for block in blocks} <= {"", "a", "b"}


@given(
    soup(
        "\n",
        " ",
        "1",
        "9" * 5000,
        "²",
        " passed",
        " failed",
        "Ran 3 tests in 1s\n",
        "FAILED (",
        *("failures=", "Exit code: ", "Output:\n", "Script ", "\x1b[31m", "{", "}", "[" * 2000),
    )
    | JSON.map(lambda value: json.dumps({"output": value, "exit_code": value, "metadata": value}))
)
def test_any_output_of_a_command_is_read(text):
    for output in outcomes.read_outputs(text):
        assert isinstance(output.text, str)
        assert output.exit_status is None or output.succeeded == (output.exit_status == 0)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_a_name_quoted_as_git_does_reads_back(name):
    assert unquote('"' + "".join(f"\\{byte:03o}" for byte in name.encode()) + '"') == name


@given(soup("\n", "\r", "# ", "## ", "===\n", "```\n", "> ", "word " * 200, "\u2028"))
def test_sections_are_small_and_hold_only_the_documents_words(markdown):
    for section in sections("Guide", markdown + "\n\n# Last\nomega"):
        assert 0 < len(section.text) <= PIECE_CHARS
        assert all(word in markdown + "```# Last omega" for word in section.text.split())
    assert section.text.endswith("omega")


@given(st.sampled_from([b"", b"%PDF-1.4\n", b"\xff\xfe", b"\xef\xbb\xbf"]), st.binary(max_size=60))
def test_any_file_is_a_storable_document_or_refused(opening, rest):
    with suppress(Refused):
        _, text = read_document(opening + rest)
        assert text and is_storable(text)


def sample_workbook():
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "Email"], ["Ada Sample", "ada@example.com"]):
        workbook.active.append(row)
    workbook.save(saved)
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


WORKBOOK = sample_workbook()


@given(st.sampled_from(["xl/workbook.xml", "xl/worksheets/sheet1.xml"]), st.data())
def test_a_damaged_workbook_is_read_or_refused(part, data):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in (WORKBOOK | {part: data.draw(damaged(WORKBOOK[part]))}).items():
            archive.writestr(name, content)
    with suppress(Refused):
        assert all("@" in person.email for person in read_file(saved.getvalue()).people)


@given(st.dictionaries(st.text(st.characters(), max_size=3), JSON, max_size=3))
def test_the_api_takes_json_whole_or_refuses_what_cannot_be_stored(value):
    body = json.dumps(value)
    with suppress(ParseError):
        parsed = StorableJSONParser().parse(io.BytesIO(body.encode()))
        assert parsed == json.loads(body)
        assert b"\\u0000" not in json.dumps(parsed, ensure_ascii=False).encode().replace(
            b"\\\\", b""
        )


class Verdict(BaseModel):
    reason: str


@given(st.text('ab {}"\\\n`').map(str.strip), soup("```", "\n", "}", "{"), st.data())
def test_a_models_json_is_found_in_its_wrapping_or_called_malformed(reason, after, data):
    reply = f"<think>{{}}</think>```json\n{json.dumps({'reason': reason})}{after}"
    assert schemas.parse(reply, Verdict).reason == reason
    with suppress(schemas.Malformed):
        garbled = data.draw(damaged(reply.encode())).decode(errors="replace")
        assert is_storable(schemas.parse(garbled, Verdict).reason)


@given(soup(" ", "\n", "bucket", "İ", "ß", "’", "(", ".*"), st.integers(0, 20), st.integers(0, 40))
def test_a_quote_is_only_ever_given_in_the_texts_own_words(text, start, length):
    text = "".join(letter for letter in text if letter.isprintable() or letter == "\n")
    assert (find_quote(text[start : start + length].upper(), text) or "") in text
    assert find_quote("Token  Bucket", f"{text} token\nbucket") == "token\nbucket"


@given(soup("\n", "\r\n", "---", "\n---\n", " ", "Solution 1"))
def test_a_judges_account_reads_back_as_it_is_written(text):
    if account := split_account(text):
        assert split_account(str(account)) == account
        assert account.summary and account.justification


PACKERS = {b"gzip": gzip.compress, b"deflate": zlib.compress, b"zstd": zstandard.compress}


@pytest.mark.parametrize("encoding", PACKERS)
@given(plain=st.binary(max_size=50), data=st.data())
def test_a_compressed_body_comes_back_whole_or_stays_within_the_limit(encoding, plain, data):
    packed = PACKERS[encoding](plain)
    assert decompress(packed, encoding, 50) == plain
    with suppress(Rejected):
        assert len(decompress(data.draw(damaged(packed)), encoding, 20)) <= 20


@given(soup("/v1", "/v1beta", "/models/", "/..", "%2f", "?", "#", "@", "x"), st.binary(max_size=9))
def test_no_path_or_query_steers_a_call_off_its_route(model, query):
    for path in (
        f"/v1beta/models/{model}:generateContent",
        f"/openai/deployments/{model}/chat/completions",
    ):
        if route := routes.match("POST", path):
            url = routes.upstream_url("http://provider.invalid", route, route.model, query)
            assert url in (
                "http://provider.invalid/chat/completions",
                f"http://provider.invalid/v1beta/models/{model}:generateContent",
            )
            assert not set(url) & set("?#% ") and "/../" not in url


@given(soup("http://", "https://", "sample.invalid", ":", "[", "]", "99999", "/", "xn--", "."))
def test_a_base_url_is_a_plain_address_or_refused(url):
    with suppress(ValidationError):
        check_base_url(url)
        assert url.lower().startswith(("http://", "https://"))
