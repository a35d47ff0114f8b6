import io

import pypdf
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from assessments.documents.sections import sections
from assessments.models.documents import Document
from tests.support.cast import pages_for

GUIDE = "# Café rules\n\nBursts are “fine” in the café."


def names(**values):
    return DictionaryObject(
        {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in values.items()}
    )


def pdf(*texts, password=None):
    writer = pypdf.PdfWriter()
    for text in texts:
        page, content = writer.add_blank_page(400, 400), StreamObject()
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        content.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def upload(admin, data, name="Guide.md"):
    form = {"file": SimpleUploadedFile(name, data), "category": "rules", "audience": "staff"}
    return pages_for(admin).post("/admin/assessments/document/add/", form)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown_reads_the_same_however_it_was_saved(admin, encoding, newline):
    upload(admin, GUIDE.replace("\n", newline).encode(encoding))
    assert list(Document.objects.values_list("title", "text")) == [("Guide", GUIDE)]


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_searched_by_page(admin, password):
    upload(admin, pdf("Bursts are fine.", "", "Keys expire.", password=password), "Guide")
    document = Document.objects.get(format="pdf")
    assert [(part.label, part.text) for part in sections(document.title, document.text)] == [
        ("Guide · Page 1", "Bursts are fine."),
        ("Guide · Page 3", "Keys expire."),
    ]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf(""), "may be a scan"),
        (lambda: pdf("Text", password="secret"), "needs a password"),
        (lambda: pdf("Text")[:200], "damaged"),
        (lambda: pdf(*["Text"] * 501), "at most 500 pages"),
        (lambda: b"PK\x03\x04word/document.xml", "neither Markdown nor a PDF"),
        (lambda: b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)), "neither Markdown"),
        (lambda: b" \n", "no text"),
        (lambda: b"", "empty"),
        (lambda: b"x" * 500_001, "at most 500,000"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(admin, make, cause):
    assert cause in upload(admin, make()).text
    assert not Document.objects.exists()


def test_a_comment_in_code_is_not_a_heading():
    text = "Intro\n\nSet-up\n------\n```sh\n# install\n```\n## Rules\nBe kind."
    assert [(part.heading, part.text) for part in sections("Guide", text)] == [
        ("", "Intro"),
        ("Set-up", "```sh\n# install\n```"),
        ("Rules", "Be kind."),
    ]
