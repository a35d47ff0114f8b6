"""The real runners wrote the reports in junit/. Most system properties were cut from Maven's."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.lib.junit import MAX_MESSAGE_CHARS, MAX_TESTS, BadReport, read_reports

REPORTS = Path(__file__).with_name("junit")
EXPECTED = {
    "pytest": {
        "test_broken": "error",
        "test_tab.TestRefunds.test_split": "passed",
        "test_tab.TestRefunds.test_penny": "failed",
        "test_tab.test_each[1]": "passed",
        "test_tab.test_each[2]": "failed",
        "test_tab.test_skipped": "skipped",
        "test_tab.test_expected": "skipped",
        "test_tab.test_fixture": "error",
    },
    "node": {
        "test.refunds.are split": "passed",
        "test.refunds.lose no penny £": "failed",
        "test.refunds.in euros": "skipped",
        "test.refunds.twice": "passed",
        "test.refunds.twice (2)": "failed",
        "test.payments.are split": "passed",
        "test.later": "skipped",
        "test.alone": "passed",
    },
    "vitest": {
        "broken.test.mjs": "failed",
        "tab.test.mjs.refunds > are split": "passed",
        "tab.test.mjs.refunds > lose no penny £": "failed",
        "tab.test.mjs.refunds > in euros": "skipped",
        "tab.test.mjs.refunds > twice": "passed",
        "tab.test.mjs.refunds > twice (2)": "failed",
        "tab.test.mjs.payments > are split": "passed",
    },
    "jest": {
        "refunds are split": "passed",
        "refunds lose no penny £": "failed",
        "refunds in euros": "skipped",
        "refunds twice": "passed",
        "refunds twice (2)": "failed",
        "payments are split": "passed",
    },
    "go": {
        "example.com/tab.TestRefunds/odd_penny": "failed",
        "example.com/tab.TestRefunds": "failed",
        "example.com/tab.TestEuros": "skipped",
        "example.com/tab.TestSplit": "passed",
        "example.com/tab.TestRefunds/even": "passed",
    },
    "maven": {
        "tab.RefundTest.crash": "error",
        "tab.RefundTest.euros": "skipped",
        "tab.RefundTest.penny": "failed",
        "tab.SplitTest.even": "passed",
    },
}


def suite(inner):
    return f"<testsuite>{inner}</testsuite>".encode()


@pytest.mark.parametrize("runner", EXPECTED)
def test_a_real_report_gives_each_outcome_and_the_cause_of_a_failure(runner):
    cases = read_reports(path.read_bytes() for path in REPORTS.glob(f"{runner}*.xml"))
    assert {case.name: case.outcome for case in cases} == EXPECTED[runner]
    (penny,) = (case for case in cases if "penny" in case.name)
    assert "999" in penny.message
    assert "1000" in penny.message


def test_a_long_message_keeps_both_ends():
    report = suite(f"<testcase name='a'><failure>first {'x' * 9000} last</failure></testcase>")
    (case,) = read_reports([report])
    assert len(case.message) <= MAX_MESSAGE_CHARS
    assert case.message.startswith("first")
    assert case.message.endswith("last")


def test_names_stay_distinct_when_one_looks_like_a_repeat():
    report = suite("<testcase name='a'/><testcase name='a (2)'/><testcase name='a'/>")
    assert [case.name for case in read_reports([report])] == ["a", "a (2)", "a (3)"]


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (b"", "not XML"),
        (b"<testsuite><testcase name='cut", "not XML"),
        (b"<html/>", "no test suite"),
        (b"<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>", "document type"),
        (b"<?xml version='1.0' encoding='nonsense'?><testsuite/>", "encoding"),
        (suite("<testcase/>" * (MAX_TESTS + 1)), "more than 10,000 tests"),
        (b"<testsuite>" * 1000, "too deeply"),
        (suite(" " * 6_000_000), "over 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_report_is_refused_with_its_cause(report, cause):
    with pytest.raises(BadReport, match=cause):
        read_reports([report])


@given(st.integers(0, 2000), st.integers(0, 20), st.binary(max_size=8))
def test_damage_gives_cases_or_a_refusal(at, removed, added):
    report = (REPORTS / "pytest.xml").read_bytes()
    try:
        cases = read_reports([report[:at] + added + report[at + removed :]])
    except BadReport:
        return
    assert len({case.name for case in cases}) == len(cases)
