"""One entry for each family of test runners. `<N>` stands for a number that is not read."""

from assessments.transcript.test_runs.summaries import Runner

_PYTEST = r"<N> (?:passed|failed|errors?|skipped|deselected|x?(?:failed|passed)|warnings?|reruns?)"
_STATE = r"<N> (?:passed|failed|skipped|todo|total|pending|expected fail)"
_EXUNIT = r"<N> (?:tests?|doctests?|propert(?:y|ies)|features?|scenarios?), "
_TITLES = r"(?:\n.*? › .++){1,200}+\n"

RUNNERS = (
    # Python
    Runner(
        "pytest",
        (
            rf"(?:=++ )?(?P<counts>{_PYTEST}(?:, <N> [a-z ]{{3,20}}?){{0,12}}|no tests ran)"
            r" in [\d.]++(?:s| seconds)(?: \([\d:]++\))?(?: =++)?",
            # pytest-sugar
            rf"Results \([^)\n]++\):(?P<counts>(?:\n{_PYTEST}){{1,9}})",
        ),
        failures=(r"FAILED \S+?\.py::.++", r"!++ Interrupted: <N> errors? during collection !++"),
    ),
    Runner(
        "unittest",
        (
            r"Ran (?P<total>\d{1,9}) tests? in [\d.]++s\n"
            r"(?:OK|NO TESTS RAN|(?P<bad>FAILED))(?: \((?P<fields>[a-z =,\d]++)\))?",
        ),
        failures=(r"FAILED \((?:failures|errors)=<N>[a-z =,\d]*+\)",),
    ),
    Runner(
        "doctest",
        (r"(?P<passed>\d{1,9}) passed(?: and 0 failed)?\.\nTest passed\.",),
        failures=(r"\*\*\*Test Failed\*\*\* <N> failures?\.",),
    ),
    # JavaScript
    Runner(
        "Jest and Pest",
        (rf"Tests: (?P<counts>(?:<N> [a-z]++, ){{0,9}}{_STATE})(?: \(<N> assertions?\))?",),
        failures=(r"Test Suites: [1-9]\d*+ failed, .++", r"● Test suite failed to run"),
        opening=(r"Test Suites: .++", r"Tests: .*?assertions?\)"),
    ),
    Runner(
        "Vitest",
        (rf"Tests (?:(?P<counts>{_STATE}(?: \| {_STATE}){{0,9}}) \(<N>\)|no tests)",),
        failures=(r"Test Files [1-9]\d*+ failed.++", r"Errors [1-9]\d*+ errors?(?=\nStart at)"),
        opening=(r"Test Files .++",),
    ),
    Runner(
        "node:test and TAP",
        (
            r"(?:[#ℹ] tests <N>\n(?:[#ℹ] suites <N>\n)?|(?=[#ℹ] pass <N>\n[#ℹ] fail))"
            r"(?P<fields>[#ℹ] pass <N>(?:\n[#ℹ] (?:fail|cancelled) <N>){0,2})",
            r"# \{ (?P<fields>total: <N>(?:, [a-z]++: <N>){1,5}) \}",
        ),
        failures=(r"✖ failing tests:", r"[#ℹ] fail [1-9]\d*+"),
    ),
    Runner(
        "Mocha",
        (r"(?P<counts><N> passing \(<N>(?:ms|s|m|h)\)(?:\n<N> (?:pending|failing)){0,2})",),
        in_parts=True,
    ),
    Runner("Jasmine", (r"(?P<counts><N> specs?, <N> failures?(?:, <N> pending specs?)?)",)),
    Runner("Karma", (r"TOTAL: (?P<counts>(?:<N> FAILED, )?<N> SUCCESS)(?!\nTOTAL)",)),
    Runner(
        "AVA",
        (r"─(?P<counts>(?:\n<N> (?:tests?|hooks?|uncaught|unhandled|known) [a-z ]++){1,9})",),
    ),
    Runner(
        "Bun",
        (r"(?P<counts><N> pass(?:\n<N> (?:skip|todo|filtered out)){0,3}\n<N> fail)",),
        failures=(r"[1-9]\d*+ (?:fail|errors?)\n(?:<N> .++\n){0,3}Ran <N> tests? across .++",),
    ),
    Runner("Deno", (r"(?:ok|(?P<bad>FAILED)) \| (?P<counts><N> passed[^|\n]*+\| <N> failed).*+",)),
    Runner(
        "Playwright",
        (
            rf"(?:(?P<failed>\d{{1,9}}) failed{_TITLES})?"
            rf"(?:<N> (?:flaky|interrupted){_TITLES}){{0,2}}"
            r"(?:<N> (?:skipped|did not run)\n){0,2}"
            r"(?P<passed>\d{1,9}) passed \([\d.]++(?:ms|s|m|h)\)",
        ),
        failures=(
            r"[1-9]\d*+ failed\n.*?:<N>:<N> › .++",
            r"<N> errors? \w++ not a part of any .++",
        ),
        opening=(r"Running <N> tests? using .++", r"(?:✓|ok) <N> .++", r"[·°]++"),
        in_parts=True,
    ),
    # Go
    Runner(
        "go test",
        (
            r"(?P<ok>ok) \S++ (?:<N>\.<N>s|\(cached\))(?: coverage: .+?)?"
            r"(?P<none> \[no tests to run\])?",
            r"(?P<bad>FAIL) \S++ (?:<N>\.<N>s|\[(?:build|setup) failed\])",
            r"--- (?P<ok>PASS): \S++ \(<N>\.<N>s\)\nPASS",
            r"\? \S++ \[no test files\]",
            r'\{"Time":"[^"\n]++","Action":"(?:(?P<ok>pass)|(?P<bad>fail))","Package":"[^"\n]++"'
            r',"Test":.++',
        ),
        failures=(r"--- FAIL: \S++(?: \(<N>\.<N>s\))?",),
        per_suite=True,
    ),
    Runner(
        "gotestsum",
        (r"DONE (?:<N> runs, )?(?P<counts><N> tests?(?:, <N> [a-z]++){0,3}) in [\d.hm]++s",),
        wraps=True,
    ),
    # Rust
    Runner(
        "cargo test",
        (r"test result: (?:ok|(?P<bad>FAILED))\. (?P<counts><N> passed; <N> failed).*+",),
        failures=(r"error: (?:(?:doc)?test failed, to rerun pass .++|<N> targets? failed:)",),
        per_suite=True,
    ),
    Runner(
        "nextest",
        (r"Summary \[ ?[\d.]++s\] <N>(?:/<N>)? tests? run: (?P<counts><N> passed.*+)",),
        failures=(r"error: test run failed",),
        wraps=True,
    ),
    # The JVM
    Runner(
        "Maven Surefire and TestNG",
        (
            r"(?P<fields>Tests run: <N>, Failures: <N>(?:, (?:Errors|Skipped|Flakes): <N>){0,3})",
            r"(?P<fields>Total tests run: <N>(?:, (?:Passes|Failures|Skips): <N>){2,3})",
        ),
        failures=(
            r"Tests run: <N>, Failures: <N>, .*?<<< (?:FAILURE|ERROR)!.*+",
            r"Failed to execute goal \S+?(?:surefire|failsafe).*?There (?:are|were) test fail.++",
        ),
    ),
    Runner(
        "Gradle",
        (
            r"(?P<total>\d{1,9}) tests? completed, (?P<counts><N> failed(?:, <N> skipped)?)",
            # It counts tests only when one fails.
            r"> Task [\w:.-]*?:(?:test|(?!clean|compile|assemble|package|lint|install)"
            r"[a-z]\w{0,40}?Test)"
            r"(?: NO-SOURCE| SKIPPED|(?P<ok>| UP-TO-DATE| FROM-CACHE))",
        ),
        failures=(r"> There were failing tests\..*+",),
        closing=(r"BUILD SUCCESSFUL in .++",),
    ),
    Runner(
        "JUnit console",
        (
            r"\[ ?(?P<passed>\d{1,9}) tests successful ?\]\n"
            r"\[ ?(?P<failed>\d{1,9}) tests failed ?\]",
        ),
        failures=(r"\[ ?[1-9]\d*+ containers failed ?\]",),
    ),
    Runner(
        "sbt",
        (r"(?:Passed|(?P<bad>Failed|Error)): (?P<fields>Total <N>(?:, \w++ <N>){3,9})",),
        wraps=True,
    ),
    Runner(
        "ScalaTest",
        (r"Tests: (?P<fields>succeeded <N>, failed <N>), canceled <N>, ignored <N>, pending <N>",),
        failures=(r"\*\*\* (?:<N> SUITES?|RUN) ABORTED \*\*\*",),
    ),
    # .NET
    Runner(
        "dotnet test",
        (
            r"(?:Passed|Failed|Skipped)! - (?P<fields>Failed: <N>, Passed: <N>), .++",
            r"Test summary: (?P<fields>total: <N>[,;] failed: <N>[,;] succeeded: <N>).*+",
            r"Test Run (?:Successful|(?P<bad>Failed))\.\n"
            r"(?P<fields>Total tests: <N>(?:\n(?:Passed|Failed|Skipped): <N>){0,3})",
            r"Test run summary: (?:(?P<bad>Failed!)|Passed!|Zero tests ran).*+(?:\n.++){0,50}?\n"
            r"(?P<fields>total: <N>\nfailed: <N>\nsucceeded: <N>)",
        ),
        failures=(r"Test Run Aborted\.",),
        opening=(r"Test run for .++", r"Test (?:run )?summary: .++"),
        per_suite=True,
    ),
    # Ruby
    Runner(
        "RSpec",
        (r"(?P<counts><N> examples?, <N> failures?(?:, <N> (?:pending|errors? occurred.++))*+)",),
    ),
    Runner(
        "Minitest and test-unit",
        (r"(?P<counts><N> (?:runs|tests), <N> assertions, <N> failures, <N> errors.*+)",),
    ),
    # PHP
    Runner(
        "PHPUnit and JUnit 4",
        (
            r"OK \((?P<passed>\d{1,9}) tests?(?:, <N> assertions?)?\)",
            r"(?P<fields>Tests: <N>, Assertions: <N>(?:, [\w ]+?: <N>){0,12})\.",
        ),
    ),
    # Elixir
    Runner(
        "ExUnit",
        (
            rf"(?P<counts>(?:{_EXUNIT}){{1,5}}<N> failures?"
            r"(?:, <N> (?:excluded|invalid|skipped)){0,3})(?: \(<N> excluded\))?",
            # From Elixir 1.20.
            r"Finished in .++\nResult: (?:0 tests|(?P<passed>\d{1,9})(?:/(?P<out_of>\d{1,9}))?"
            r" passed).*?(?:, (?P<counts><N> invalid).*+)?",
        ),
    ),
    # C++
    Runner(
        "GoogleTest",
        (
            r"\[ PASSED \] (?P<passed>\d{1,9}) tests?\.",
            r"\[ FAILED \] (?P<failed>\d{1,9}) tests?, listed below:",
        ),
        failures=(r"[1-9]\d*+ FAILED TESTS?",),
        in_parts=True,
    ),
    Runner(
        "Catch2 and doctest",
        (
            r"All tests passed \(<N> assertions? in (?P<passed>\d{1,9}) test cases?\)",
            r"test cases: <N>(?P<counts>(?: \| <N> (?:passed|failed|skipped)){1,3})"
            r"(?: \| <N> failed as expected)?",
        ),
    ),
    Runner(
        "Boost.Test",
        (
            r"\*\*\* (?P<ok>No errors) detected",
            r"\*\*\* <N> (?P<bad>failures?) (?:is|are) detected in .++",
        ),
    ),
    Runner(
        "CTest",
        (r"<N>% tests passed(?:, (?P<failed>\d{1,9}) tests failed)? out of (?P<total>\d{1,9})",),
        failures=(r"The following tests FAILED:", r"Errors while running CTest"),
        wraps=True,
    ),
    # A project's own script, or a summary that a filter has trimmed.
    Runner(
        "Plain counts",
        (
            r"(?:=++ )?(?P<counts><N> (?:passed|failed)(?:, <N> (?:passed|failed|skipped)){0,2})"
            r"(?: in [\d.]++ ?m?s)?(?: =++)?",
        ),
        ambiguous=True,
    ),
)
