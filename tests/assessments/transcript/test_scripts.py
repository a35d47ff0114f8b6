import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assessments.transcript.actions import Command
from assessments.transcript.edits import Edit
from assessments.transcript.scripts import script_actions

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
EDIT = Edit("a.py", "-x = 1\n+x = 2")
RUN = "tools.exec_command"


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        (f'text(await {RUN}({{cmd: "ls -a"}}))', ["ls -a"]),
        (f"await {RUN}({{workdir: '/p', 'cmd': 'echo \\'hi\\''}})", ["echo 'hi'"]),
        (f'await {RUN}({{"cmd":"grep \\"x\\" a.py","yield_time_ms":900}})', ['grep "x" a.py']),
        (f"const f = 'a.py'; await {RUN}({{cmd: `cat ${{f}}`}})", ["cat a.py"]),
        (f"const f = 'a.py'; await {RUN}({{cmd: 'cat ' + f}})", ["cat a.py"]),
        (f"const cmd = 'make test'; const r = await {RUN}({{cmd}}); text(r)", ["make test"]),
        (f"const args = {{cmd: 'pwd'}}; await {RUN}(args)", ["pwd"]),
        (f"await Promise.all([{RUN}({{cmd: 'ls'}}), {RUN}({{cmd: 'pwd'}})])", ["ls", "pwd"]),
        (f"for (const c of ['ls', 'pwd']) text(await {RUN}({{cmd: c}}))", ["ls", "pwd"]),
        (f"const cs = ['ls', 'pwd',]; for (const cmd of cs) await {RUN}({{cmd}})", ["ls", "pwd"]),
        (f"await Promise.all(['ls', 'pwd'].map(cmd => {RUN}({{cmd}})))", ["ls", "pwd"]),
        (f"const cs = ['ls', 'pwd']; cs.map(async (c, i) => {RUN}({{cmd: c}}))", ["ls", "pwd"]),
        (f"for (const f of ['a', 'b']) await {RUN}({{cmd: `cat ${{f}}`}})", ["cat a", "cat b"]),
        (f"[{{cmd: 'ls'}}, {{cmd: 'pwd'}}].map(j => {RUN}({{cmd: j.cmd}}))", ["ls", "pwd"]),
        (f"const sh = cmd => {RUN}({{cmd}}); await sh('ls'); await sh('pwd')", ["ls", "pwd"]),
        (f"async function go(c) {{ return {RUN}({{cmd: c}}) }} text(await go('ls'))", ["ls"]),
        (f"const sh = async (c) => await {RUN}({{cmd: c}}); ['ls', 'pwd'].map(sh)", ["ls", "pwd"]),
        (f"await {RUN}({{cmd: ['ls', 'pwd'].join(' && ')}})", ["ls && pwd"]),
        ("await tools.shell({command: ['bash', '-lc', 'ls -a']})", ["ls -a"]),
        ("const {exec_command} = tools; await exec_command({cmd: 'ls'})", ["ls"]),
        ("await tools['exec_command']({cmd: 'ls'})", ["ls"]),
        (f"// {RUN}({{cmd: 'rm a'}})\n/* it's */ await {RUN}({{cmd: 'ls'}})", ["ls"]),
        (f"const r = await {RUN}({{cmd: 'ls'}}); text({{cmd: 'ls', out: r.output}})", ["ls"]),
        (f"const cmd = 'ls'; const r = await {RUN}({{cmd}}); text({{cmd, ...r}})", ["ls"]),
        (f"x.replace(/'/g, ''); await {RUN}({{cmd: 'ls'}})", ["ls"]),
        (f"await {RUN}({{cmd: 'ls'}}); await {RUN}({{cmd: 'ls'}})", ["ls", "ls"]),
        (f"for (const [n, cmd] of [['a', 'ls'], ['b', 'pwd']]) {RUN}({{cmd}})", ["ls", "pwd"]),
        (f"Object.entries({{a: 'ls'}}).map(([k, cmd]) => {RUN}({{cmd}}))", ["ls"]),
        (f"const o = {{workdir: '/p'}}; {RUN}({{...o, cmd: 'ls'}})", ["ls"]),
        (f"go('ls'); function go(cmd, ms = 5) {{ {RUN}({{cmd}}) }}", ["ls"]),
        (f"(async () => {{ try {{ await {RUN}({{cmd: 'ls'}}) }} catch (e) {{}} }})()", ["ls"]),
        (
            f"const r = await {RUN}({{cmd: 'ls'}}); {RUN}({{cmd: `wc ${{r.x}}`}})",
            ["ls", "wc ${r.x}"],
        ),
        (f"{RUN}({{cmd: 'echo \\ud83d\\ude00 \\u00e9'}})", ["echo 😀 é"]),
        (f"const unused = () => {RUN}({{cmd: 'ls'}})", []),
        ("await tools.write_stdin({session_id: 4, chars: 'q'})", []),
        ("text({cmd: 'only data'})", []),
    ],
)
def test_commands_however_the_script_is_written(script, commands):
    assert script_actions(script) == [Command(line) for line in commands]


@pytest.mark.parametrize(
    "script",
    [
        f"await tools.apply_patch({json.dumps(PATCH)})",
        f"const patch = `{PATCH}`;\ntext(await tools.apply_patch(patch));",
        f"await tools.apply_patch(String.raw`{PATCH}\n`)",
        f"await tools.apply_patch({{input: {json.dumps(PATCH)}}})",
        f"await tools.apply_patch({json.dumps(PATCH.splitlines())}.join('\\n'))",
        f"const ls = {json.dumps(PATCH.splitlines())}; await tools.apply_patch(ls.join('\\n'))",
        "await tools.apply_patch(" + " +\n".join(map(json.dumps, PATCH.splitlines(True))) + ")",
        f"const f = 'a.py'; await tools.apply_patch(`{PATCH.replace('a.py', '${f}')}`)",
        "let p = '';"
        + "".join(f"p += {json.dumps(line)};" for line in PATCH.splitlines(True))
        + "await tools.apply_patch(p)",
    ],
)
def test_a_patch_however_the_script_is_written(script):
    assert script_actions(script) == [EDIT]


def test_actions_keep_their_order():
    script = f"await {RUN}({{cmd: 'ls'}}); await tools.apply_patch(`{PATCH}`); {RUN}({{cmd: 'x'}})"
    assert script_actions(script) == [Command("ls"), EDIT, Command("x")]


def test_a_patch_that_is_only_printed_is_no_edit():
    assert script_actions(f"text(`{PATCH}`)") == []


@pytest.mark.parametrize(
    "runaway",
    [
        "let a = 'xx';" + "a = a + a;" * 200,
        "let a = ['x'];" + "a = [...a, ...a];" * 200,
        "function f() { f(); f() } f()",
        "const a = [1]; a.push(a); for (const x of a) a.push(a); a.join(a)",
        "(" * 3000 + "1" + ")" * 3000,
    ],
    ids=range(5),
)
def test_a_runaway_script_keeps_what_came_before(runaway):
    assert script_actions(f"{RUN}({{cmd: 'ls'}}); {runaway}") == [Command("ls")]


WORDS = (
    "cmd : , { } [ ] ( ) = + . of map join a 'x' `${a}` \" / function => tools.exec_command \\ ;"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=40))
def test_any_script_gives_only_edits_and_commands(words):
    assert all(isinstance(action, Command | Edit) for action in script_actions(" ".join(words)))


def test_a_long_patch_in_any_alphabet_arrives_whole():
    lines = [f"+é{'日本' * (number % 9)}😀 = {number}" for number in range(3000)]
    patch = "\n".join(["*** Begin Patch", "*** Add File: b.py", *lines, "*** End Patch"])
    for literal in (f"`{patch}`", json.dumps(patch), json.dumps(patch, ensure_ascii=False)):
        assert script_actions(f"tools.apply_patch({literal})") == [Edit("b.py", "\n".join(lines))]
