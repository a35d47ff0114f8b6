"""Turns an uploaded Markdown or PDF file into Markdown text."""

from assessments.documents.pdf import pdf_text
from assessments.lib.errors import Refused
from assessments.lib.text import decode
from assessments.lib.unicode import normalized
from assessments.models.documents import Document
from proxy.protocols.values import storable

MAX_FILE_BYTES = 20 * 1024 * 1024
_NOT_READABLE = "This file is neither Markdown nor a PDF. Save it as one of those."
_TOO_LONG = f"A document can have at most {Document.MAX_CHARS:,} characters. Split it up."
# Word and other office files, old and new, and RTF.
_OTHER_FORMATS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def read_document(data: bytes) -> tuple[Document.Format, str]:
    """The format is told from the content, whatever the file is called."""
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"A file can be at most {MAX_FILE_BYTES // 2**20} MB.")
    if data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        return Document.Format.PDF, tidy(pdf_text(data, Document.MAX_CHARS))
    if data.startswith(_OTHER_FORMATS):
        raise Refused(_NOT_READABLE)
    if len(data) > 4 * Document.MAX_CHARS:
        raise Refused(_TOO_LONG)
    try:
        text, _ = decode(data)
    except Refused:
        raise Refused(_NOT_READABLE) from None
    if "\x00" in text:
        raise Refused(f"{_NOT_READABLE} It holds NUL bytes, which text does not.")
    return Document.Format.MARKDOWN, tidy(text)


def tidy(text: str) -> str:
    text = storable(text).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > 2 * Document.MAX_CHARS:
        raise Refused(_TOO_LONG)
    text = normalized("NFC", text).rstrip("\x1a").strip()
    if not text:
        raise Refused("This document has no text.")
    if len(text) > Document.MAX_CHARS:
        raise Refused(_TOO_LONG)
    return text
