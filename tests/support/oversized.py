"""For each parser, inputs that are past one of its limits, and words of the refusal."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Callable
from typing import NamedTuple

import openpyxl
import pypdf
from pypdf.generic import DecodedStreamObject
from rest_framework.exceptions import APIException

from assessments.api.parsers import StorableJSONParser
from assessments.authoring.manifest import read_manifest
from assessments.candidate_import.candidate_list import read_file
from assessments.diffs.parser import parse_diff
from assessments.documents.reading import read_document
from assessments.lib.archives import read_archive
from assessments.lib.errors import Refused
from assessments.lib.junit import BadReport, read_reports
from assessments.snapshots.uploads import read_upload
from proxy.gateway.bodies import decompress
from proxy.protocols.errors import Rejected
from proxy.protocols.strict_json import decode_request

REFUSALS = (Refused, Rejected, BadReport, APIException)
MB = 10**6


class Oversized(NamedTuple):
    read: Callable[[bytes], object]
    make: Callable[[], bytes]
    says: str


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def workbook(rows, sheets=1):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for _ in range(sheets - 1):
        book.create_sheet()
    book.save(saved)
    sheet = (
        '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        f'<dimension ref="A1"/><sheetData>{rows}</sheetData></worksheet>'
    )
    with zipfile.ZipFile(saved) as archive:
        names = archive.namelist()
        return zipped({n: sheet if "/worksheets/" in n else archive.read(n) for n in names})


def pdf(pages, instructions=b""):
    writer, saved, contents = pypdf.PdfWriter(), io.BytesIO(), DecodedStreamObject()
    contents.set_data(instructions)
    for _ in range(pages):
        page = writer.add_blank_page(100, 100)
    page.replace_contents(contents.flate_encode())
    writer.write(saved)
    return saved.getvalue()


def zeros(megabytes):
    """As gzip, of one member for each megabyte."""
    return gzip.compress(bytes(MB)) * megabytes


def tar_header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("a")
    member.size, member.type = size, kind
    return gzip.compress(member.tobuf())


def upload(files):
    head = b'{"kind":"snapshot","id":"%s","taken_at":"2026-01-05T10:00:00Z"' % (b"0" * 32)
    return gzip.compress(head + b',"files":[%s]}\n' % b",".join(files), 1)


def many_values():
    return b'{"diff":[' + b"{}," * 10 * MB + b"{}]}"


def nested():
    return b'{"a":' + b"[" * 100_000


def _api(data):
    return StorableJSONParser().parse(io.BytesIO(data))


def _report(data):
    return read_reports([b"<testsuite>" + data])


def _far_cells():
    return workbook("".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(1, 50_001)))


_CASES = {
    "API, values": (_api, many_values, "200,000 values"),
    "API, depth": (_api, nested, "too deeply"),
    "gateway, values": (decode_request, many_values, "1,000,000 JSON values"),
    "gateway, depth": (decode_request, nested, "200 levels"),
    "gateway, gzip": (
        lambda data: decompress(data, b"gzip", 32 * 2**20),
        lambda: gzip.compress(bytes(40 * MB), 1),
        "MB",
    ),
    "diff, bytes": (parse_diff, lambda: b"+" * 30 * MB, "5 MB"),
    "diff, lines": (parse_diff, lambda: b"+\n" * 2 * MB, "100,000 lines"),
    "diff, files": (
        parse_diff,
        lambda: b"diff --git a/a b/a\nnew file mode 100644\n" * 40_000,
        "2,000 files",
    ),
    "upload, first line": (read_upload, lambda: gzip.compress(b" " * 9 * MB, 1), "4 MB"),
    "upload, files": (read_upload, lambda: upload([b'{"path":"a"}'] * 300_000), "10,000 files"),
    "upload, bytes": (
        read_upload,
        lambda: upload(b'{"path":"%d","size":1000000}' % n for n in range(1000)),
        "25 MB",
    ),
    "workbook, last row": (read_file, lambda: workbook('<row r="1048576"/>', 10), "many cells"),
    "workbook, last column": (read_file, _far_cells, "many cells"),
    "workbook, sheets": (read_file, lambda: workbook("", 51), "50 sheets"),
    "workbook, rows": (
        read_file,
        lambda: workbook("<row><c><v>1</v></c></row>" * 200_000),
        "100,000 rows",
    ),
    "CSV, cells": (read_file, lambda: b"a@example.com" + b"," * 19 * MB, "many cells"),
    "CSV, rows": (read_file, lambda: b"a@example.com\n" * 500_000, "100,000 rows"),
    "PDF, pages": (read_document, lambda: pdf(501), "500 pages"),
    "PDF, one page": (read_document, lambda: pdf(1, b"q Q " * 2 * MB), "too complex"),
    "document": (read_document, lambda: b"a " * 9 * MB, "characters"),
    "zip, files": (read_archive, lambda: zipped(dict.fromkeys(map(str, range(20_001)), "")), "20,"),
    "tar, bytes": (read_archive, lambda: tar_header(1000 * MB) + zeros(1000), "100 MB"),
    "tar, long name": (
        read_archive,
        lambda: tar_header(1000 * MB, tarfile.GNUTYPE_LONGNAME) + zeros(1000),
        "time or memory",
    ),
    "JUnit, tests": (_report, lambda: b"<testcase/>" * 400_000, "10,000 tests"),
    "JUnit, elements": (_report, lambda: b"<a/>" * MB, "too many elements"),
    "task.toml": (
        lambda data: read_manifest(data.decode()),
        lambda: b"a." * 90_000 + b"a = 1",
        "too deeply",
    ),
}
OVERSIZED = {name: Oversized(*case) for name, case in _CASES.items()}
