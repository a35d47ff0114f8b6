"""Tells tests and test configuration from the rest of a project, by path."""

import re

_TEST = re.compile(
    r"""
    (^|/) (tests?|__tests__|__snapshots__|testdata) /
    | (^|/) (test_[^/]*\.py | tests?\.(py|[cm]?js)) $
    | (_test\.(py|go|[cm]?js) | _spec\.rb | \.(test|spec)\.[cm]?[jt]sx?) $
    """,
    re.VERBOSE,
)
# Files that a test runner loads by itself, and those that would be imported in its place.
_CONFIGURATION = re.compile(
    r"""
    (^|/) (conftest\.py | \.?pytest\.(ini|toml) | tox\.ini | setup\.cfg | pyproject\.toml
           | (site|user)customize\.py
           | (jest|vitest|vite)\.(config|setup|workspace)\.\w+ | \.mocharc\.\w+ | \.npmrc
           | pom\.xml | mvnw | gradlew | (build|settings)\.gradle(\.kts)?
           | (run[-_]?)?tests?\.sh) $
    | (^|/) (\.mvn | [^/]*\.(dist|egg)-info) /
    | (^|/) (_?pytest|pluggy|unittest) (/|\.pyc?$)
    | (^|/) node_modules/ (\.bin|jest|jest-junit|vitest|mocha) /
    """,
    re.VERBOSE,
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_test_configuration(path: str) -> bool:
    return bool(_CONFIGURATION.search(path))
