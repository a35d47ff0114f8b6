import json
import subprocess

import pytest

from assessments import masking
from assessments.models.enrollment import Enrollment
from tests.support.dialogues import user, wire
from tests.support.sessions import load_session

C, H = masking.NAME_MARK, masking.HOST_MARK


def mask(name, text, email="someone@example.com"):
    return masking.masker(Enrollment(name=name, email=email))(text)


@pytest.mark.parametrize(
    ("name", "text", "masked"),
    [
        ("Ada Quill", "Author: Ada Quill <aq@example.org>", f"Author: {C} <[address]>"),
        ("Ada Quill", "aquill@box:~$ cd ADA_work", f"{C}@box:~$ cd {C}_work"),
        ("Ada Quill", "/Users/zed/app C:\\Users\\z\\a", f"/Users/{C}/app C:\\Users\\{C}\\a"),
        ("Ada Quill", r'{"text": "by\nAda"}', rf'{{"text": "by\n{C}"}}'),
        ("Ada Quill", "zed@box:~/-home-zed-app", f"{C}@box:~/-home-{C}-app"),
        ("Ada Quill", "Quill, Ada; AdaQuill; testQuillCase", f"{C}; {C}; test{C}Case"),
        ("Ada Quill", "\x1b[01;32mzed@tower9\x1b[00m:~$", f"\x1b[01;32m{C}@{H}\x1b[00m:~$"),
        ("Ada Quill", "(base) zed@tower9 app % ls", f"(base) {C}@{H} app % ls"),
        ("Priya Nair", "on Priyas-MacBook-Pro.local", f"on {H}.local"),
        ("Priya Nair", "priyan, pnair, priyas", f"{C}, {C}, {C}"),
        ("Jörg Müller", "Joerg Mueller, jmueller, Jorg, MÜLLER", f"{C}, {C}, {C}, {C}"),
        ("Jörg Müller", "Jo\u0308rg J%C3%B6rg J\\303\\266rg", f"{C} {C} {C}"),
        ("José Núñez", "jose wrote to Nunez", f"{C} wrote to {C}"),
        ("Renée Roy", r'"Ren\u00e9e"', f'"{C}"'),
        ("Иван Петров", "Ivan Petrov, Иван", f"{C}, {C}"),
        ("李明", "我是李明。Li Ming", f"我是{C}。{C}"),
        ("Zoë (Z) O'Neil", "thanks, Zoë O’Neil", f"thanks, {C} O’{C}"),
        ("Mary-Jane O'Brien", "obrien; maryjane; mobrien", f"{C}; {C}; {C}"),
        ("Ida Okafor-Pym", "Okafor-Pym, or Pym", f"{C}-{C}, or {C}"),
        ("Max Okafor", "I'm Max Okafor, max_okafor", f"I'm {C}, {C}"),
        ("Max Li", "Max said use max(a, b). Thanks, Max", f"{C} said use max(a, b). Thanks, {C}"),
        ("Will Mark", "Will Mark; ask Will about will.mark", f"{C}; ask {C} about {C}"),
        ("Will Mark", "-rw-r--r-- 1 will will 12 a", f"-rw-r--r-- 1 {C} {C} 12 a"),
        ("", "mail mo+x@mail.example.com.", "mail [address]."),
    ],
)
def test_names_logins_and_addresses_are_hidden(name, text, masked):
    assert mask(name, text) == masked
    assert mask(name, masked) == masked
    assert masking.withhold(text, [Enrollment(name=name)]) == masked.replace(C, "[name]")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ada Quill", "an adapter, tranquilly, in commit 3f9ada41c"),
        ("Max Li", "max(a, b) <li> Math.Max(a, b) MAX_SIZE max_len Max retries exceeded"),
        ("Will Mark", "I will mark it as done. Will this work? Mark it. @pytest.mark.slow"),
        ("Sam Page", "class Page extends Base; return Page(1); <Page /> the page"),
        ("Trial by staff", "Was it trial and error?"),
        ("Ann Walker", "walker = Walker(tree)"),
        ("Ada Quill", "npm test; pages/home/index.js; left-pad@1.3.0; logo@2x.png"),
        ("Ada Quill", "git@github.com:a/b.git drwxr-xr-x 2 root root 4096 ."),
    ],
)
def test_code_and_ordinary_words_stay(name, text):
    assert mask(name, text, "test@example.com") == text


def test_a_mailed_patch_names_nobody(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=Jörg Müller", "-c", "user.email=j@example.com"]
    (tmp_path / "Jörg.txt").write_text("a\n")
    for words in (["init"], ["add", "."], ["commit", "-sm", "Start"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    patch = subprocess.check_output([*git, "format-patch", "--root", "--stdout"], text=True)
    assert "ller" in patch
    assert not [part for part in ("ller", "rg.", "=C3") if part in mask("Jörg Müller", patch)]


def test_what_the_session_shows_once_is_hidden_everywhere(candidate):
    def masked(text):
        return masking.masker(Enrollment.objects.get(pk=candidate.pk))(text)

    later = "whoami: zebedee on tower9, as Zeb Orlov. Open settings."
    assert masked(later) == later
    shown = "cd /Users/zebedee/app /home/settings\nLinux tower9 6.1.0\nGit user: Zeb Orlov\n"
    load_session(candidate, [wire([user(shown)], "Noted.")])
    assert masked(later) == f"whoami: {C} on {H}, as {C}. Open settings."
    assert masked(json.dumps(f"a\nzebedee{1}")) == f'"a\\n{C}1"'


@pytest.mark.parametrize(
    ("text", "named"),
    [("Will this code handle expiry?", False), ("Like Will Marlowe?", True), ("marlowe?", True)],
)
def test_a_mention_needs_more_than_an_ordinary_word(text, named):
    will = Enrollment(name="Will Marlowe", email="will@example.com")
    assert bool(masking.named_in(text, [will])) is named
