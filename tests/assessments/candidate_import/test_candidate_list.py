import contextlib
import csv
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.candidate_import import candidate_list, spreadsheets
from assessments.candidate_import.candidate_list import Person, read_file, read_text
from assessments.lib.errors import Refused

PEOPLE = [Person("Ada Lovelace", "ada@example.com"), Person("José Núñez", "jose@example.org")]
CLEAN = "name,email\nAda Lovelace,ada@example.com\nJosé Núñez,jose@example.org\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def table(header, row, separator=","):
    lines = [
        row.format(first=p.name.split()[0], last=p.name.split()[1], name=p.name, email=p.email)
        for p in PEOPLE
    ]
    return "\n".join([header, *lines] if header else lines).replace(",", separator)


SAME_AS_CLEAN = {
    **{f"separator {each!r}": CLEAN.replace(",", each) for each in ";\t|:"},
    **{
        f"report headings with {mark!r}": table(
            f"Person{mark}Full Name,Person{mark}Email,Application{mark}Status,Job{mark}Name",
            "{name},{email},Active since 10:30,Engineer",
        )
        for mark in (" : ", ":", " | ", ".", " > ")
    },
    "spaces after commas": CLEAN.replace(",", " , "),
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "letter case": CLEAN.replace("name,email", "NAME,E-Mail").replace("ada@", "ADA@"),
    "title rows": "Candidates, March\nExported by hr@example.net\n\n" + CLEAN,
    "one-word title": "Candidates\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "footer": CLEAN + "Total,2\nGenerated on 3 March by hr@example.net\n",
    "repeated row": CLEAN + "ada lovelace,Ada@Example.com\n",
    "two files joined": CLEAN + CLEAN,
    "second header in capitals": CLEAN.replace("José", "NAME,EMAIL\nJosé"),
    "second header padded": CLEAN.replace("José", "name,email,\nJosé"),
    "numbered rows": table("Id,Candidate", "#1,{name} <{email}>"),
    "headings as phrases": table("Name of candidate,Email of the candidate", "{name},{email}"),
    "a form's questions": table("Email Address,What is your full name?", "{email},{name}"),
    "headings with a slash": table(
        "Forename,Surname / Family name,Email", "{first},{last},{email}"
    ),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "invisible characters": CLEAN.replace("Ada L", "Ada\u00a0 L").replace(",a", ",\u200ba"),
    "split names": table("First Name,Last Name,Email Address", "{first},{last},{email}"),
    "surname first": table("last_name,first_name,email", "{last},{first},{email}"),
    "german": table("Name,Vorname,E-Mail-Adresse", "{last},{first},{email}", ";"),
    "whole and split": table("Name,First name,Email", "{name},{first},{email}"),
    "unknown headings": table("姓名,电子邮件", "{name},{email}"),
    "lever": table(
        "Profile ID,Candidate Name,Posting Title,Owner Email,Emails",
        '7f3a,{name},Engineer,hr@example.net,"{email},old@example.net"',
    ),
    "ashby": table(
        "Job Consideration's Job,Job Consideration's Candidate,Reach at",
        "Engineer,{name},{email}",
    ),
    "recruiter beside": table("Recruiter,Name,Contact", "hr@example.net,{name},{email}"),
    "name with address": table("Candidate", "{name} <{email}>"),
    "name with address, other columns": table("Email,Stage", "{name} <{email}>,Applied"),
    "mailto": table("Name,Email", "{name},mailto:{email}"),
    "no header": table("", "{name},{email}"),
    "no header, address first": table("", "{email},{name}", "\t"),
    "no header, split": table("", "{first},{last},{email}"),
    "pasted lines": table("", "{name} <{email}>"),
    "pasted with spaces": table("", "{name} {email}"),
    "pasted with brackets": table("", "{name} ({email})"),
    "pasted To field": '"Ada Lovelace" <ada@example.com>, José Núñez <jose@example.org>',
    "pasted from Outlook": "Ada Lovelace <ada@example.com>; José Núñez <jose@example.org>;",
    "code fence": f"```csv\n{CLEAN}```",
    "markdown": table("|Name|Email|\n|---|---|", "| {name} | {email} |"),
}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_reads_the_same_as_a_clean_file(case):
    assert read_file(SAME_AS_CLEAN[case].encode()).people == PEOPLE


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[(each, "José Núñez") for each in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")],
        *[(each, "José Núñez") for each in ("mac_roman", "cp850")],
        ("cp1252", "José Núñez García"),
        ("cp1252", "Siobhán O’Brien-Müller"),
        ("cp1250", "Łukasz Wałęsa"),
        ("cp1251", "Александра Иванова"),
        ("cp1251", "Иван Петров"),
    ],
)
def test_encodings(encoding, name):
    data = f"Name;Email\r\n{name};a@example.com\r\nAda Lovelace;b@example.com\r\n".encode(encoding)
    assert read_file(data).people[0].name == name


@pytest.mark.parametrize(
    ("encoding", "name", "address"),
    [
        ("cp1254", "Ayşe Yılmaz", "ayse.yilmaz"),
        ("cp1254", "İpek Doğan", "ipek"),
        ("cp1252", "Sigurður Þórsson", "sigurdur"),
        ("cp1250", "Jiří Dvořák", "jdvorak"),
        ("cp1252", "Søren Møller", "soren"),
        ("cp1252", "Ægir Hansen", "aegir"),
        ("cp1252", "Bjørn Sæther", "bjoern.sether"),
        ("cp1257", "Jānis Bērziņš", "janis.berzins"),
    ],
)
def test_lookalike_encodings(encoding, name, address):
    data = f"Name,Email\n{name},{address}@example.com".encode(encoding)
    assert read_file(data).people[0].name == name


def test_a_guessed_encoding_is_pointed_out_and_can_be_overruled():
    data = "Name,Email\nJosé Núñez,j@example.com".encode("cp1252")
    guessed = read_file(data)
    assert f"Check these names: {guessed.people[0].name}." in guessed.notes[-1]
    assert "read as cp12" in guessed.notes[-1] and "--encoding" in guessed.notes[-1]
    assert read_file(data, encoding="cp1252").people[0].name == "José Núñez"


def test_an_accent_far_down_a_list_decides_its_encoding():
    rows = "".join(f"Sample Person,person{n}@example.com\n" for n in range(7000))
    data = f"Name,Email\n{rows}Jörg Müller,j@example.com".encode("cp1252")
    assert read_file(data).people[-1].name == "Jörg Müller"


def test_a_comma_inside_a_name_is_kept():
    pasted = "Lovelace, Ada <ada@example.com>; King, Jr. <king@example.com>"
    assert [person.name for person in read_text(pasted).people] == ["Lovelace, Ada", "King, Jr."]


def test_people_whose_names_look_like_footers_are_kept():
    text = "Name,Email\nCount Basie,count@example.com\nPage Turner,page@example.com"
    assert len(read_text(text).people) == 2
    assert len(read_text("Ada <ada@example.com>\nCount Basie <count@example.com>").people) == 2


def test_an_address_that_is_passed_over_is_pointed_out():
    found = read_text(f"Bo,bo@example.com\n{CLEAN}Exported by hr@example.net")
    assert found.notes[-1].endswith("holds an address: row 1, 5.")


def test_bare_addresses_stand_in_for_names():
    found = read_text("a@example.com, b@example.com\nc@example.com")
    assert [person.name for person in found.people] == [f"{each}@example.com" for each in "abc"]


def test_workbook_with_a_title_and_other_sheets():
    rows = [["Pipeline"], [], [None, "Name", "Email", "Score"]]
    rows += [[None, person.name, person.email, 3.5] for person in PEOPLE]
    found = read_file(workbook(Cover=[["Report"]], People=rows))
    assert found.people == PEOPLE
    assert [person.row for person in found.people] == [4, 5]
    assert "Not imported: column D (“Score”)." in found.notes


def test_two_sheets_of_people_must_be_told_apart():
    data = workbook(New=[["Ada", "ada@example.com"]], Rejected=[["Bo", "bo@example.com"]])
    with pytest.raises(Refused, match="New, Rejected"):
        read_file(data)
    assert read_file(data, sheet="New").people == [Person("Ada", "ada@example.com")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Bo,bo@\n", "Row 4, column B (“email”): “bo@” is not an email address"),
        (CLEAN + "Bo,bo b@example.com\n", "“bo b@example.com” is not an email address"),
        (CLEAN + "Bo,bo@example,com\n", "“bo@example” is not an email address"),
        (CLEAN + "\nBo,\n", "Row 5, column B (“email”): the email address is missing"),
        (CLEAN + "Count Basie,\n", "Row 4, column B (“email”): the email address is missing"),
        (CLEAN + "Bo,ada@example.com\n", "is “Bo” here but “Ada Lovelace” in row 2"),
        (CLEAN + "B\x00o,bo@example.com\n", "Row 4, column A (“name”): the name “B?o”"),
        (CLEAN + "x" * 201 + ",bo@example.com\n", "longer than 200"),
        (CLEAN + '"Bo,bo@example.com\nCy,cy@example.com\n', "Row 4: a quotation mark is opened"),
        ("Bo,bo.example.com\nAda,ada@example.com", "Row 1, column B: “bo.example.com”"),
        ("Name,Email,E-mail\nA,a@example.com,b@example.com", "B (“Email”) and C (“E-mail”)"),
        ("Ada Lovelace,Engineer,ada@example.com", "whether column A or B holds the name"),
        ("Id,Name,Email\n#1,A,a@example.com\n#2,Bo,bo", "Row 3, column C (“Email”): “bo”"),
        ("Stage,Name,Email\n-,A,a@example.com\n-,Bo,", "Row 3, column C (“Email”)"),
        (CLEAN + "First name,Last name,Email\nBo,King,bo@example.com", "Row 4, column B"),
        ("Name,Phone\nAda,123", "No column holds email addresses"),
        ("Name,Email\n", "no email addresses"),
        ("", "no email addresses"),
    ],
)
def test_refusals_name_the_row_the_cell_and_the_cause(text, message):
    with pytest.raises(Refused) as refusal:
        read_text(text)
    assert message in str(refusal.value)


def test_many_bad_rows_are_reported_together_up_to_a_point():
    with pytest.raises(candidate_list.BadRows) as refusal:
        read_text(CLEAN + "Bo,nonsense\n" * 25)
    assert len(refusal.value.problems) == 21
    assert refusal.value.problems[-1] == "… and 5 more."


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old-style"),
        (b"<html><table><tr><td>a@example.com</td></tr></table>", "a web page"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"x" * (spreadsheets.MAX_FILE_BYTES + 1), "larger than 20 MB"),
        (b"Name,Email\n" + b"A,a@example.com\n" * 20_001, "at most 20,000"),
    ],
    ids=["xls", "html", "damaged", "large", "long"],
)
def test_unusable_files(data, message):
    with pytest.raises(Refused, match=message):
        read_file(data)


def test_a_workbook_that_unpacks_past_the_limit_is_not_opened(monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 1 << 20)
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (2 << 20))
    with pytest.raises(Refused, match="unpacks to more than 1 MB"):
        read_file(saved.getvalue())


words = st.text("abcdefgéñŁ李'-.,;\"", min_size=1, max_size=8).map("A{}z".format)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), min_size=1), st.data())
def test_whatever_a_csv_writer_saves_reads_back(names, data):
    people = [Person(name, f"p{number}@example.com") for number, name in enumerate(names)]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=data.draw(st.sampled_from(",;\t|")))
    writer.writerows([("Name", "Email"), *((person.name, person.email) for person in people)])
    encoding = data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    assert read_file(saved.getvalue().encode(encoding)).people == people


pieces = st.sampled_from([*',;\t\n\r"<>@ #\x00\ud800', "name", "email", "a@b.co", "Ada", "last"])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(pieces, max_size=20).map("".join))
def test_any_text_gives_storable_people_or_a_refusal(text):
    with contextlib.suppress(Refused):
        for person in read_text(text).people:
            assert person.name and person.name.isprintable() and person.email.count("@") == 1


def test_rows_that_a_filter_hides_are_left_out_with_a_note():
    rows = [["Name", "Email"], ["Rejected Sample", "no@example.com"], ["Hidden", "mistyped"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(List=rows)))

    def saved():
        book.save(file := io.BytesIO())
        return file.getvalue()

    book.active.row_dimensions.group(2, 3, hidden=True)
    with pytest.raises(Refused, match="Every row with an address is hidden"):
        read_file(saved())
    for person in PEOPLE:
        book.active.append([person.name, person.email])
    found = read_file(saved())
    assert found.people == PEOPLE
    assert found.notes[0].startswith("Left out: 1 row that the workbook hides")
    assert "footer" not in str(found.notes)
