"""The rules that weigh a command, its summaries and its exit status."""

import subprocess
import sys

import pytest

from assessments.transcript.test_runs import read_run, runs_tests

PASSED = "3 passed in 0.12s"
FAILED = "1 failed, 2 passed in 0.12s"
CARGO = "test result: ok. 4 passed; 0 failed; 0 ignored"


def read(*given, **options):
    run = read_run(*given, **options)
    return run and (run.outcome, run.label)


@pytest.mark.parametrize(
    "command",
    [
        *("cd api && .venv/bin/python -m pytest -q | tail", "python3 -W error -m unittest"),
        *("uv run --with x pytest", "python manage.py test", "python3 test_a.py", "tox -e py311"),
        *("CI=1 npm run test:unit", "npm t", "pnpm --filter web test", "yarn workspace web test"),
        *("node --test", "npx vitest run", "npx playwright test", "bun test", "deno task test"),
        *("mise run test", "mise run lint test:ci", "just test", "task test", "make -C api test"),
        *("./gradlew :app:test", "./gradlew clean testDebugUnitTest", ".\\\\gradlew.bat test"),
        *("mvn -q clean test", "sbt test", "dotnet test", "mix test", "go test ./..."),
        *("timeout 60 cargo +nightly test", "cargo nextest run", "ctest --test-dir build"),
        *("bundle exec rspec", "bin/rails test", "vendor/bin/phpunit", "php artisan test"),
        *("docker compose exec -T web pytest", "docker run --rm -v .:/a -w /a node:22 npm test"),
        *("bash -lc 'cd api && pytest'", "docker exec web sh -c 'cd api; go test ./...'"),
        *("(cd api && pytest) | tail", "# don't stop\npytest", "for i in 1 2; do pytest; done"),
    ],
)
def test_commands_that_run_tests(command):
    assert runs_tests(command)


@pytest.mark.parametrize(
    "command",
    [
        *("pip install pytest", "cat test_a.py", "git commit -m 'x; pytest'", "grep -r pytest ."),
        *("pytest --version", "pytest --collect-only", "cargo test --no-run", "tox -e lint"),
        *("npm run build", "npm i -D jest", "npm ls vitest", "go vet test", "cargo new test"),
        *("test -f a.py", "mkdir tests", "cat > a.py <<'EOF'\npytest\nEOF", "sh -c 'echo pytest'"),
        *("./gradlew build -x test", "./gradlew testClasses", "mvn test-compile", "which pytest"),
        *("docker compose logs tests", "docker compose exec web cat test_a.py", "", "  ;; |"),
        *("python -m py_compile test_a.py", "ruff check test_a.py", "uv run mypy test_a.py"),
    ],
)
def test_commands_that_do_not(command):
    assert not runs_tests(command)


@pytest.mark.parametrize(
    ("command", "output", "status", "expected"),
    [
        ("pytest -s", "Task 1 failed: retrying\n1 passed", 0, ("passed", "1 passed")),
        ("pytest -q; ruff check .", f"{PASSED}\nFound 1 error.", 1, ("passed", "3 passed")),
        ("pytest | tail", FAILED, 0, ("failed", "1 failed, 2 passed")),
        ("pytest || true", FAILED, 0, ("failed", "1 failed, 2 passed")),
        ("pytest -s", f"{FAILED}\n.\n{PASSED}", 0, ("passed", "3 passed")),
        ("cargo test -- --nocapture", f"{CARGO}\n{FAILED}\n{CARGO}", 0, ("passed", "8 passed")),
        ("make test", f"{FAILED}\n{PASSED}", 0, ("unclear", "")),
        ("pytest a; pytest b", f"{FAILED}\n{PASSED}", 0, ("failed", "1 failed, 5 passed")),
        ("pytest --cov", f"FAIL Required test coverage\n{PASSED}", 1, ("unclear", "3 passed")),
        ("pytest", "== 2 passed, 1 xfailed, 4 warnings in 61.20s (0:01:01) ==", 0,
         ("passed", "2 passed")),
        ("pytest", "2 skipped in 0.01s", 0, ("not_run", "no tests ran")),
        ("pytest", f"!!! KeyboardInterrupt !!!\n{PASSED}", 2, ("unclear", "interrupted")),
        ("timeout 5 go test ./...", "ok  \ta\t0.01s", 124, ("unclear", "interrupted")),
        ("git stash && pytest; git stash pop", FAILED, 0, ("unclear", "run with changes stashed")),
        ("git stash pop && pytest", PASSED, 0, ("passed", "3 passed")),
        ("mise run ci", "2 passed in 0.1s", 0, ("passed", "2 passed")),
        ("git commit -m x", PASSED, 0, ("passed", "3 passed")),
        ("python -m unittest", "Ran 3 tests in 0.1s\n\nOK (expected failures=1)", 0,
         ("passed", "2 passed")),
        ("npx mocha | grep passing", "  2 passing (4ms)", 0, ("unclear", "2 passed")),
        ("npx mocha | grep -E 'passing|failing'", "  2 passing (4ms)", 0, ("passed", "2 passed")),
        ("go test ./... | head -50", "ok  \ta\t0.01s", 0, ("passed", "")),
        ("go test -v | grep -E 'PASS|FAIL'", "--- PASS: TestA (0.00s)\nPASS", 0, ("passed", "")),
        ("cargo test && cargo clippy", f"{CARGO}\nerror: could not compile `a`", 101,
         ("passed", "4 passed")),
        ("make check", f"{CARGO}\nerror: could not compile `a`", 2, ("unclear", "4 passed")),
        ("mypy . && pytest", "a.py:3: error: Missing return statement", 1, ("unclear", "")),
        ("npm test -ws | tail -1", "  2 passing (4ms)", 0, ("unclear", "2 passed")),
        ("npx playwright test", "1 flaky\n a.ts:1:1 › 3 failed logins\n2 passed (1s)", 0,
         ("passed", "2 passed")),
        ("pytest", "bash: line 1: pytest: command not found", 127, ("not_run", "could not start")),
        ("pytest | tail", "zsh: command not found: pytest", 0, ("not_run", "could not start")),
        ("npm test", "sh: 1: jest: not found", None, ("not_run", "could not start")),
        ("npm test", 'npm error Missing script: "test"', 1, ("not_run", "could not start")),
        ("python -m pytest", "/usr/bin/python: No module named pytest", 1,
         ("not_run", "could not start")),
        ("cd api && pytest", "bash: line 1: cd: api: No such file or directory", 1,
         ("not_run", "could not start")),
        ("npm test", "Error: no test specified", 1, ("not_run", "no tests ran")),
        ("ruff check . && pytest", "Found 1 error.", 1, ("unclear", "")),
        ("uv run pytest", "  × No solution found when resolving dependencies", 1, ("unclear", "")),
        ("pytest", "Command running in background with ID: b1", 0, ("unclear", "")),
        ("pytest &", "[1] 4021", 0, ("unclear", "")),
        ("pytest > /dev/null", "", 0, ("passed", "")),
        ("pytest > /dev/null", "", 1, ("failed", "")),
        ("pytest > /dev/null; true", "", 0, ("unclear", "")),
        ("./test.sh", "HOME=/x", 0, ("unclear", "")),
        ("./test.sh", "All good: 4 checks pass", 0, ("passed", "")),
        ("go test -c ./a", "", 0, None),
        ("go test ./... | grep FAIL$", "FAIL", 0, ("failed", "")),
        ("go test ./a && go tool cover | grep a", "ok  \ta\t0.01s", 0, ("passed", "")),
        ("python test_a.py", "", 0, ("unclear", "")),
        ("python test_a.py", "Traceback\nAssertionError: 2", 1, ("failed", "")),
        ("./test.sh", "12 passed, 0 failed", None, ("passed", "12 passed")),
        ("python import.py", "3 passed, 1 failed", 1, None),
        ("cargo build", "error: could not compile `a` (lib)", 101, None),
        ("tail -5 /tmp/old.log; ps aux", PASSED, 0, None),
        ("cat README.md && npm run build", FAILED, 0, None),
        ("./ci > ci.log 2>&1; tail ci.log", PASSED, 0, ("passed", "3 passed")),
        ("bundle exec rspec --dry-run", "3 examples, 0 failures", 0, None),
        ("./gradlew assembleAndroidTest", "> Task :app:assembleAndroidTest\nBUILD SUCCESSFUL in 2s",
         0, None),
        ("pytest; go test ./...", "Segmentation fault\nok  \ta\t0.01s", 0, ("unclear", "")),
        ("pytest a; pytest b", f"{PASSED}\n{PASSED}", 0, ("passed", "6 passed")),
        ("pytest || python -m pytest", f"pytest: command not found\n{PASSED}", 0,
         ("passed", "3 passed")),
        ("git log -1", f"Fix it\n\n    {PASSED}", 0, None),
        ("cd docs && sed -n 1,9p README.md", PASSED, 0, None),
    ],
)  # fmt: skip
def test_how_a_run_ended(command, output, status, expected):
    assert read(command, output, status) == expected


@pytest.mark.parametrize(
    ("output", "outcome", "label"),
    [
        ("  Tests:    1 failed, 1 todo, 6 passed (9 assertions)", "failed", "1 failed, 6 passed"),
        ("  Tests:    1 risky, 6 passed (9 assertions)", "passed", "6 passed"),
        ("OK, but there were issues!\nTests: 4, Assertions: 5, PHPUnit Deprecations: 1.",
         "passed", "4 passed"),
        ("Finished in 0.1 seconds\n\nResult: 9 passed (2 doctests, 7 tests)", "passed", "9 passed"),
        ("Finished in 0.1 seconds\n\nResult: 6/9 passed\nFailed: 2 tests, 1 property",
         "failed", "3 failed, 6 passed"),
        ("Finished in 0.1 seconds\n\nResult: 0 tests, 2 excluded", "not_run", "no tests ran"),
        ("Test run summary: Failed!\n  total: 3\n  failed: 1\n  succeeded: 2\n  skipped: 0",
         "failed", "1 failed, 2 passed"),
        ("Test run summary: Passed! - a.dll\n  total: 3\n  failed: 0\n  succeeded: 3",
         "passed", "3 passed"),
        ("TOTAL: 1 FAILED, 4 SUCCESS\n" * 2, "failed", "1 failed, 4 passed"),
        ("[info] Passed: Total 5, Failed 0, Errors 0, Passed 4, Skipped 1", "passed", "4 passed"),
        ("[info] Tests: succeeded 3, failed 2, canceled 0, ignored 0, pending 0",
         "failed", "2 failed, 3 passed"),
    ],
)  # fmt: skip
def test_formats_that_were_read_from_sources_and_not_recorded(output, outcome, label):
    assert read("./ci", output) == (outcome, label)


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        ("fine", 0, ("passed", "")),
        ("", 0, ("passed", "")),
        ("wrong", 1, ("failed", "")),
        (FAILED, 0, ("failed", "1 failed, 2 passed")),
        ("", 127, ("not_run", "could not start")),
        ("", 130, ("unclear", "interrupted")),
    ],
)
def test_a_command_that_the_person_declared_a_test(output, status, expected):
    assert read("./verify --all", output, status, declared=True) == expected


def test_the_released_field_is_true_false_or_null():
    outputs = (PASSED, FAILED, "no tests ran in 0.01s", "")
    assert [read_run("pytest", output).passed for output in outputs] == [True, False, None, None]


def test_the_reader_needs_no_django():
    code = "import sys, assessments.transcript.test_runs; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
