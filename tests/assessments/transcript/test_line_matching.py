import pytest

from assessments.transcript.line_matching import LineIndex
from assessments.transcript.shell_writes import ShellText, shell_text

REFORMATTED = [
    (
        "total = compute_total(cart.items, discount=rate, currency='GBP')",
        'total = compute_total(\n    cart.items,\n    discount=rate,\n    currency="GBP",\n)',
    ),
    (
        "is_open = deadline is None or now < deadline",
        "is_open = (\n    deadline is None\n    or now < deadline\n)",
    ),
    (
        "const names = users.filter(u => u.active).map(u => u.name)",
        "const names = users\n  .filter((u) => u.active)\n  .map((u) => u.name);",
    ),
    (
        "return <Button kind='main' onClick={save}>Save all</Button>",
        'return (\n  <Button kind="main" onClick={save}>\n    Save all\n  </Button>\n);',
    ),
    (
        "send(message, recipient,\n     retries=3, timeout=10)",
        "send(\n    message, recipient, retries=3, timeout=10\n)",
    ),
    ("import { add } from './math'", 'import { add } from "./math";'),
]


def explained(written, file, before=()):
    lines = file.split("\n")
    write = shell_text(written) if before else ShellText(lines=written.split("\n"))
    return [lines[n] for n in sorted(LineIndex(lines).written_by(write, before))]


def worded(text):
    return [line for line in text.split("\n") if any(map(str.isalnum, line))]


@pytest.mark.parametrize(("one", "other"), [*REFORMATTED, *(pair[::-1] for pair in REFORMATTED)])
def test_a_formatter_changes_nothing(one, other):
    assert explained(one, f"setup_everything()\n{other}\nfinish_everything()") == worded(other)


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ("total = price + tax * count", "total = (price + tax) * count"),
        ("if ready:\n    total = price + tax * n", "if ready:\n    total = (price + tax) * n"),
        ("log('message_of_the_day')", "log(message_of_the_day)"),
    ],
)
def test_a_change_of_meaning_is_another_line(written, file):
    assert explained(written, file) == []


def test_a_moved_or_wrapped_line_is_carried_from_its_old_place():
    one, other = REFORMATTED[0]
    lines = ["finish_everything()", "something_new = 1", *other.split("\n")]
    carried = LineIndex(lines).carried_from([one, "finish_everything()"])
    assert carried == {0: 1, 2: 0, 3: 0, 4: 0, 5: 0}


LINE = 'rate = tariff["night"] / 2'


@pytest.mark.parametrize(
    "command",
    [
        f"echo '{LINE}' >> a.py",
        'cd src && echo "rate = tariff[\\"night\\"] / 2" | tee -a a.py',
        f"printf '%s\\n' 'x = 1' '{LINE}' > a.py",
        f"printf 'x = 1\\n{LINE}\\n' >a.py",
        f"{{ echo x; echo '{LINE}'; }} > a.py",
        f"sed -i '' 's|^rate = .*|{LINE}|' a.py",
        "sed -i -e 's/rate = 1/rate = tariff[\"night\"] \\/ 2/g' a.py",
        'sed -i \'s/"day"/"night"/\' a.py',
        f"sed -i '/^import os/a\\{LINE}' a.py",
        f"sed -i '3i {LINE}' a.py",
        "perl -pi -e 's/day/night/' a.py",
        f"cat <<'EOF' | sudo tee a.py\n{LINE}\nEOF",
        f"python3 - <<'EOF'\n# It's short\nopen('a.py', 'a').write('''x = 1\n{LINE}\n''')\nEOF",
        "python - <<EOF\np = Path(a)\np.write_text(p.read_text().replace('day', 'night'))\nEOF",
        "node -e \"fs.appendFileSync('a.py', 'rate = tariff[\\\"night\\\"] / 2\\n')\"",
        'bash -lc "echo \'rate = tariff[\\"night\\"] / 2\' >> a.py"',
        f"Add-Content -Path a.py -Value '{LINE}'",
    ],
)
def test_text_written_through_the_shell_is_found(command):
    assert explained(command, LINE, [LINE.replace("night", "day")]) == [LINE]


@pytest.mark.parametrize(
    "command",
    [
        f"grep -n '{LINE}' a.py > found.txt",
        f"echo '{LINE}' 2>&1",
        f"echo '{LINE}' > /dev/null; ls > list.txt",
        f"sed -n 's|x|{LINE}|p' a.py",
        f"sed -i 's|{LINE}|rate = 1|' b.py",
        "sed -i 's/dusk/night/' b.py",
        f"python - <<EOF\n{LINE}\nprint(rate)\nEOF",
        f"python - <<EOF\nold = '{LINE}'\nopen('b.py', 'w').write(s.replace(old, 'x'))\nEOF",
        f"git commit -m '{LINE}'",
    ],
)
def test_text_that_a_command_only_seeks_or_prints_is_not(command):
    assert explained(command, LINE, [LINE.replace("night", "day")]) == []
