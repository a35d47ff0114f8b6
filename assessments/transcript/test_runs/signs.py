"""Lines that tell how a run ended when no summary does."""

import re

# A compiler's last word. After it, another suite's passes do not settle the run.
DID_NOT_BUILD = (
    r"error: could not compile .++",
    r"FAIL \S++ \[(?:build|setup) failed\]",
    r"COMPILATION ERROR ?:?",
    r"Failed to execute goal \S+?maven-compiler-plugin.++",
    r"Execution failed for task '[\w:.-]*?:compile\w++'.*+",
    r"> Check your code and dependencies to fix the compilation error.*+",
    r".*?\(<N>,<N>\): error (?:CS|FS|BC)<N>: .++",
    r"== Compilation error in file .++",
)
# The same, in words that a passing test might also print, or another step of the command.
DID_NOT_LOAD = (
    r"\S+?\.(?:[ch](?:pp|xx)?|cc|java):<N>(?::<N>)?: (?:fatal )?error: .++",
    r"make(?:\[<N>\])?: \*\*\* \[.+?\.o\] Error <N>",
    r"(?:error: |E )?(?:Syntax|Indentation)Error: .++",
    r"(?:PHP )?(?:Parse error:|Fatal error: Uncaught ParseError:) .++",
    r"ImportError while loading conftest .++",
    r"\S++ (?:\S++ )?syntax errors?(?:, unexpected| found).++",
    r"Exception during run: .++",
)
INTERRUPTED = (
    r"!++ KeyboardInterrupt !++",
    r"!++ .*?Interrupted: (?!<N> errors?|stopping after).++",
    r"!++ _pytest\.outcomes\.Exit.++",
    r"<N> interrupted",
    r"BREAK: \(a\)bort .++",
    r"Interrupted(?:\. Exiting\.\.\.| while running:)",
    r"RSpec is shutting down and will print the summary report.++",
    r"Attempting to cancel the build\.\.\.",
    r"signal: (?:interrupt|killed|terminated)",
    r"✘ Exiting due to SIGINT",
    r"SIGINT The following tests were pending:",
    r"Cancell?ing due to (?:interrupt|signal).*+",
    r"Test run was interrupted\.",
    r"(?:Error: )?Command timed out.*+",
)
# The same, in words that a test might also print.
STOPPED = (r"KeyboardInterrupt", r"\^C.*+", r"Terminated(?:: <N>)?", r"Killed(?:: <N>)?")
STILL_RUNNING = (
    r"Command (?:is )?(?:running in|was (?:\w++ )?(?:moved to|backgrounded)).*+",
    r"(?:Process|Script) running with .++",
)
# What a package manager or a build tool says of the status of a test script, which a pipe may lose.
SCRIPT_FAILED = (
    r"npm (?:error|ERR!) Lifecycle script `test.++",
    r"ELIFECYCLE Test failed.++",
    r"ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL \S++ test.++",
    r"Failed(?:: \S+?#test.*+)?",
    r"error: script \"test\S++ exited with code .++",
    r"make: \*\*\* \[\S++ test\S++ Error <N>",
)
BUILD_SUCCEEDED = (r"BUILD SUCCESS(?:FUL in .++)?",)
NO_TESTS = (
    r"(?i:(?:error: |✘ )?no (?:tests?|specs?|test files|test cases) (?:files )?"
    r"(?:were |is |are )?(?:found|executed|ran|to run|available|matched|specified|yet)\b).*+",
    r"Error: no test specified",
    r"> No tests found for given includes.++",
    r"Tests are skipped\.",
    r"The following filters did not match any test files.*+",
    r"✘ (?:Couldn’t find any files to test|.*?did not match the filters:).*+",
    r"Test setup error: no test cases .++",
)
NOT_FOUND = (
    r".*?command not found(?:: \S++)?",
    r"\S*?sh: (?:line )?(?:<N>: )?\S++ (?:not found|No such file or directory|Permission denied)",
    r".*? is not recognized as (?:an internal or external command|the name of a cmdlet).*+",
)
NOT_STARTED = (
    r"\S*?(?:sh|\(eval\)):(?: line <N>:| <N>:)? ?cd:.++",
    r"\S*?python[\d.]*+(?:\.exe)?: (?:No module named|can't open file) .++",
    r"(?:npm (?:error|ERR!) Missing script|ERR_PNPM_NO_SCRIPT|error Command \"\S+ not found).*+",
    r"(?:npm (?:error|ERR!) code ENOENT|error: Script not found .++)",
    r"make: \*\*\* No rule to make target .++",
    r"(?:error: Failed to spawn: .++|error: Justfile does not contain recipe.++)",
    r"mise ERROR no tasks? .++",
    r"error: could not find `Cargo\.toml`.++",
    r"ERROR: (?:usage: |file or directory not found: |not found: ).++",
    r"(?:docker: )?Cannot connect to the Docker daemon.++",
    r"service \"\S++ is not running.*+",
)
# A single test's failure. With no summary, one of these lets the exit status be believed.
A_TEST_FAILED = (
    r"(?:FAIL(?:ED)?|not ok <N>|\(fail\))(?:[: ].*+)?",
    r"(?:E |Uncaught )?(?:[\w.]+?\.)?Assertion(?:Failed)?Error\b.*+",
    r"[.sx]*+[EF][.sxEF]*+ \[ ?<N>%\]",
)
# Unlike the others, this matches anywhere in a line.
WORD_OF_SUCCESS = re.compile(r"\b(?:pass(?:e[ds]|ing)?|ok)\b|[✓✔✅]", re.IGNORECASE)
