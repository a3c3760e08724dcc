"""The reference pages keep up with the code."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tools.role_reference import markdown, render

ROOT = Path(__file__).parents[2]
CODE = re.compile(r"[a-z]+(-[a-z0-9]+)+")
# Where the code stands among the arguments, by the name that is called.
CODE_POSITION = {"name_odd": 0, "block": 0, "defer": 0, "warn": 0, "PackageError": 0, "Finding": 0, "add": 1}
COMPUTED_CODES = {"f'kernel-{verdict.status}'": {"kernel-incompatible", "kernel-untested"}}


def test_the_role_reference_is_current():
    printed = subprocess.run([sys.executable, "-m", "tools.role_reference"], cwd=ROOT, capture_output=True, check=True)
    assert (ROOT / "docs/roles.md").read_text("utf-8") == printed.stdout.decode(), "Run `make docs`."


def test_every_role_is_in_the_reference():
    headings = re.findall(r"^## (\S+)$", (ROOT / "docs/roles.md").read_text("utf-8"), re.MULTILINE)
    roles = [path.parents[1].name for path in ROOT.glob("roles/*/meta/argument_specs.yml")]
    assert sorted(headings) == sorted(roles), "Add the role to ROLES in settings/specs.py, and run `make docs`."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C(kernel*), V([0, 1]) or O(src).", "`kernel*`, `[0, 1]` or `src`."),
        (r"V(f(x\)) and C(a\b)", r"`f(x)` and `a\b`"),
        ("M(a.b.c), P(a.b.d#filter), E(HOME), RV(ready)", "`a.b.c`, `a.b.d`, `HOME`, `ready`"),
        ("B(bold) I(slanted) R(a title,label)", "**bold** *slanted* a title"),
        (
            "L(one, two,https://example.com) U(https://example.com)",
            "[one, two](https://example.com) <https://example.com>",
        ),
        ("a * <b>\n  NPU(s)", r"a \* \<b> NPU(s)"),
        ("C(`x`)", "`` `x` ``"),
    ],
)
def test_markup_becomes_markdown(text, expected):
    assert markdown(text) == expected


def test_a_new_role_needs_only_its_specs():
    options = {
        "mode": {"description": ["Either.", "Or C(a|b)."], "choices": ["a", "b"], "required": True},
        "peers": {"type": "list", "elements": "dict", "options": {"up": {"type": "bool", "default": False}}},
    }
    specs = {"peer": {"short_description": "One peer"}, "main": {"short_description": "Dig", "options": options}}
    lines = [line for line in render({"tunnel": specs}).splitlines() if line]
    assert lines[-9:] == [
        "| [`tunnel`](#tunnel) | Dig |",
        "## tunnel",
        "| Variable | Type | Default | Description |",
        "| --- | --- | --- | --- |",
        r"| `mode` | str | required | Either. Or `a\|b`. One of `a`, `b`. |",
        "| `peers` | list of dict |  |  |",
        "| `peers.up` | bool | `false` |  |",
        "### peer",
        "One peer.",
    ]


def is_code(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(CODE.fullmatch(node.value))


def codes_in(node):
    """The codes of a call that makes a finding, or of a (code, words) pair that becomes one later."""
    if isinstance(node, ast.Tuple) and len(node.elts) == 2:
        code, words = node.elts
        return {code.value} if is_code(code) and isinstance(words, (ast.JoinedStr, ast.Name, ast.Subscript)) else set()
    if not isinstance(node, ast.Call) or len(node.args) < 3:
        return set()
    position = CODE_POSITION.get(ast.unparse(node.func).rpartition(".")[2])
    if position is None:
        return set()
    code = node.args[position]
    if isinstance(code, ast.JoinedStr):
        assert ast.unparse(code) in COMPUTED_CODES, "List what this code can be in COMPUTED_CODES."
        return COMPUTED_CODES[ast.unparse(code)]
    if isinstance(code, ast.Constant):
        return {code.value}
    return {each.value for each in ast.walk(code) if is_code(each)}


def codes_of(paths):
    return {code for path in paths for node in ast.walk(ast.parse(path.read_bytes())) for code in codes_in(node)}


def test_the_findings_page_lists_exactly_the_codes_in_use():
    # A host's diagnosis has its own page, and test.
    used = codes_of(path for path in (ROOT / "plugins").rglob("*.py") if path.parent.name != "doctor")
    listed = re.findall(r"^\| `([^`]+)` \|", (ROOT / "docs/findings.md").read_text("utf-8"), re.MULTILINE)
    assert listed == sorted(used), "docs/findings.md needs one row for each code, in alphabetical order."
