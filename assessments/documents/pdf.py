"""A PDF's text, a heading for each page."""

import io
from collections.abc import Iterator

import pypdf

from assessments.lib import bounded
from assessments.lib.errors import Refused
from assessments.lib.unicode import normalized

MAX_PAGES = 500
# Of a page's unpacked instructions, which leaves out its images and fonts.
MAX_PAGE_BYTES = 2 * 2**20
MAX_SECONDS = 60

_TOO_COMPLEX = "This PDF is too complex to read. Split it up, or save its text as Markdown."


def pdf_text(data: bytes, max_chars: int) -> str:
    """Reading stops once the text is longer than `max_chars`."""
    try:
        return bounded.for_files.run(_text, data, max_chars, seconds=MAX_SECONDS)[0]
    except bounded.OverBudget:
        raise Refused(_TOO_COMPLEX) from None


def _text(data: bytes, max_chars: int) -> str:
    try:
        text = "\n\n".join(_pages(pypdf.PdfReader(io.BytesIO(data)), max_chars))
    except (Refused, MemoryError):
        raise
    except Exception:  # A damaged file makes pypdf raise almost anything.
        raise Refused("This PDF is damaged, and cannot be read. Export it again.") from None
    if not text:
        raise Refused("This PDF has no text; it may be a scan. Run text recognition on it first.")
    return text


def _pages(reader: pypdf.PdfReader, room: int) -> Iterator[str]:
    # Many PDFs are encrypted only to restrict printing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Refused("This PDF needs a password. Save a copy without one.")
    if len(reader.pages) > MAX_PAGES:
        raise Refused(f"A PDF can have at most {MAX_PAGES} pages. Split it up.")
    for number, page in enumerate(reader.pages, 1):
        contents = page.get_contents()
        if contents is not None and len(contents.get_data()) > MAX_PAGE_BYTES:
            raise Refused(f"Page {number}: {_TOO_COMPLEX}")
        # Ligatures come apart, so that "ﬁle" is found by "file".
        if text := normalized("NFKC", page.extract_text()).strip():
            yield f"## Page {number}\n\n{text}"
            if (room := room - len(text)) < 0:
                return
