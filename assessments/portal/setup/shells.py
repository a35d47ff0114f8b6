"""Commands as a candidate types them, on each operating system."""

import re
import shlex
from collections.abc import Mapping, Sequence

SYSTEMS = {"macos": "macOS", "linux": "Linux", "windows": "Windows"}
SCRIPT_NAME = "hermes_setup.py"


def quote(word: str, system: str) -> str:
    if system != "windows":
        return shlex.quote(word)
    return word if re.fullmatch(r"(--?)?[A-Za-z][\w:/-]*|[a-z_]+\.\w+", word) else _literal(word)


def _literal(text: str) -> str:
    # PowerShell takes typographic quotes for the plain one.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'"


def command_line(words: Sequence[str], system: str, env: Mapping[str, str] | None = None) -> str:
    command = " ".join(quote(word, system) for word in words)
    variables = (env or {}).items()
    if system == "windows":
        if command.startswith("'"):
            command = f"& {command}"
        return "\n".join(
            [*(f"$env:{name} = {_literal(value)}" for name, value in variables), command]
        )
    return " \\\n".join([*(f"{name}={shlex.quote(value)}" for name, value in variables), command])


def script_command(system: str, *arguments: str) -> str:
    return command_line(
        ["py" if system == "windows" else "python3", SCRIPT_NAME, *arguments], system
    )


def download_command(system: str, script_url: str) -> str:
    # In Windows PowerShell a bare "curl" is another program.
    return command_line(
        ["curl.exe" if system == "windows" else "curl", "-fsSLO", script_url], system
    )


def guess_system(user_agent: str) -> str:
    if "Windows" in user_agent:
        return "windows"
    return "linux" if "Linux" in user_agent and "Android" not in user_agent else "macos"
