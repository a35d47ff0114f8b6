import pytest

from assessments.masking import masker
from assessments.models.enrollment import Enrollment


@pytest.mark.parametrize(
    ("name", "text", "masked"),
    [
        ("Ada Quill", "Author: Ada Quill <aq@example.org>", "Author: [candidate] <[address]>"),
        ("Ada Quill", "aquill@box:~$ cd ADA_work", "[candidate]@box:~$ cd [candidate]_work"),
        (
            "Ada Quill",
            "/Users/zed/app C:\\Users\\z\\a",
            "/Users/[candidate]/app C:\\Users\\[candidate]\\a",
        ),
        ("Ada Quill", "an adapter, tranquilly", "an adapter, tranquilly"),
        ("José Núñez", "jose wrote to Nunez", "[candidate] wrote to [candidate]"),
        ("Ada Quill", r'{"text": "by\nAda"}', r'{"text": "by\n[candidate]"}'),
        ("Renée Roy", r'"Ren\u00e9e"', '"[candidate]"'),
        ("Ada Quill", "zed@box:~/-home-zed-app", "[candidate]@box:~/-home-[candidate]-app"),
        ("李明", "我是李明。", "我是[candidate]。"),
    ],
)
def test_names_logins_and_addresses_are_hidden(name, text, masked):
    assert masker(Enrollment(name=name, email="someone@example.com"))(text) == masked
