"""Bytes to text, for the files that people upload."""

import chardet

from assessments.lib.errors import Refused

# Unicode, and the code pages in which spreadsheets save on Windows, macOS and DOS.
_ENCODINGS = [
    *["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
    *[f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 850)],
    *["gb18030", "big5hkscs", "mac-roman"],
]


def decode(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text, and the encoding that it was read in."""
    if not encoding:
        found = chardet.detect(
            data, include_encodings=_ENCODINGS, max_bytes=max(len(data), 1), compat_names=False
        )
        if not (encoding := found["encoding"] or ""):
            raise Refused(
                "This file is neither text nor an .xlsx workbook. Save it as CSV or .xlsx."
            )
    try:
        return data.decode(encoding), encoding
    except LookupError:
        raise Refused(f"“{encoding}” is not a known text encoding.") from None
    except ValueError as error:
        raise Refused(f"The file is not valid {encoding} text: {error}.") from None
