"""Runs the tests in tests/ and writes report.xml, with nothing but the standard library."""

import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree


class Result(unittest.TextTestResult):
    started: list[str] = []

    def startTest(self, test):
        self.started.append(test.id())
        super().startTest(test)


root = str(Path(__file__).resolve().parent)
sys.path.append(root)
tests = unittest.defaultTestLoader.discover(f"{root}/tests", top_level_dir=root)
result = unittest.TextTestRunner(resultclass=Result).run(tests)
problems = {test.id(): trace for test, trace in result.failures + result.errors + result.skipped}
suite = ElementTree.Element("testsuite")
for test_id in result.started:
    group, _, name = test_id.rpartition(".")
    case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
    if test_id in problems:
        ElementTree.SubElement(case, "failure").text = problems[test_id]
ElementTree.ElementTree(suite).write("report.xml", encoding="utf-8")
sys.exit(not result.wasSuccessful())
