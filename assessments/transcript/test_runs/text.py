"""Terminal output reduced to the lines that a runner wrote."""

import re

MAX_OUTPUT_CHARS = 2_000_000
# Longer lines are cut. Summaries are short, and what matters in the others comes first.
MAX_LINE_CHARS = 300

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}+[A-Za-z]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|\(B)")
# What is put before each line by whatever started the runner, or by the runner's logger.
_PREFIX = re.compile(
    r"""(?:
        \[[\w:@/.#-][\w:@/.#\ -]{0,60}+\]     # mise, concurrently, Maven, sbt: [test]
      | [\w.-]{1,60}(?:[-_]\d{1,3}|\ )\ ++\|  # Docker Compose: web-1  |
      | [\w@/.-]{1,60}+:[a-z][\w:-]{0,40}:    # Turborepo: web:test:
      | (?:\.|[\w@.-]{1,60}+/[\w/.-]{1,60}+)\ [\w:-]{1,40}:   # pnpm: packages/web test:
      | [\w@/.-]{1,60}+\ test[\w:-]{0,40}:(?=\ \ )            # Bun: web test:
      | \#\d{1,4}\ [\d.]{3,9}                 # docker build: #12 1.503
      | \d{1,4}:                              # ctest -V: 3:
      | \d{4}-\d\d-\d\dT[\d:.]{8,20}Z         # a log's time
      | <(?:\w{1,30}-)?(?:stdout|stderr|output)>
    )(?:\ |$|(?<=>))\ *+""",
    re.VERBOSE,
)
_CLOSING_TAG = re.compile(r"</[\w-]{1,40}>")
_SPACES = re.compile(r"[ \t]{2,}|\t")


def plain_lines(output: str) -> str:
    """Each line after a newline, with no colour, prefix, indent or repeated space."""
    if len(output) > MAX_OUTPUT_CHARS:
        half = MAX_OUTPUT_CHARS // 2
        output = f"{output[:half]}\n{output[-half:]}"
    lines = []
    for printed in _ESCAPE.sub("", output).splitlines():
        line = printed.strip()[:MAX_LINE_CHARS]
        while prefix := _PREFIX.match(line):
            line = line[prefix.end() :]
        if tag := _CLOSING_TAG.search(line):
            line = line[: tag.start()]
        if line := _SPACES.sub(" ", line).strip():
            lines.append(line)
    return "\n".join(["", *lines, ""])
