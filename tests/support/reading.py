"""A page as its reader meets it."""

import html
import re
import zipfile
from io import BytesIO
from urllib.parse import urljoin

from django.utils.html import strip_tags


def text_of(page):
    """Without tags, and with each run of white space as one space."""
    return " ".join(html.unescape(strip_tags(getattr(page, "text", page))).split())


def link_to(page, words):
    """The address of the first link with these words."""
    links = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', page.text, re.DOTALL)
    found = next(address for address, inner in links if words in text_of(inner))
    return urljoin(page.request["PATH_INFO"], html.unescape(found))


def code_lines(page):
    """Each line of code shown: its margin, its tone and its text."""
    lines = []
    for row in re.findall(r"<tr>(.*?)</tr>", page.text, re.DOTALL):
        if code := re.search(r'<td class="code (\w+)">(.*?)</td>', row, re.DOTALL):
            margin = re.search(r'aria-label="([^"]*)"', row)
            lines.append((margin[1] if margin else "", code[1], text_of(code[2])))
    return lines


def unzipped(reply):
    with zipfile.ZipFile(BytesIO(b"".join(reply.streaming_content))) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
