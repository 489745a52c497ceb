"""`check: python` under real bubblewrap, and without it."""

import secrets
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from textwrap import indent

import psutil
import pytest

from tests.inputs import pairs, results_of, rubric_of, saved
from tests.support import program, score, wait_until, write_project
from voirdire.calls.journal import Journal
from voirdire.calls.replies import Reply
from voirdire.checks.base import Undecidable
from voirdire.checks.code import PythonTests
from voirdire.digest import key_of
from voirdire.errors import InputError
from voirdire.settings.project import load_project

ADD = "def add(a, b):\n    return a + b\n"
TEST = "assert add(1, 2) == 3"
DOCUMENTED = (
    'def add(a, b):\n    """Adds.\n\n    ```python\n    add(1, 2)\n    ```\n    """\n    return a + b\n'
)


def run(answer, tests=TEST, timeout=30, **options):
    program("bwrap")
    return PythonTests(tests=tests, timeout=timeout, **options).decide(answer, {})


@pytest.mark.parametrize(
    "answer",
    [
        ADD,
        f"Here it is:\n```python\n{ADD}```\nOutput:\n```\n>>> 3\n```",
        f"```\n{ADD}```",
        f"```Python\r\n{ADD}".replace("\n ", "\r\n "),
        f"{ADD}print('Grüße')\nif __name__ == '__main__':\n    add(input(), input())\n",
        f"import decimal, json, random, sqlite3, tempfile\ntempfile.mkstemp()\n{ADD}",
        f"{ADD}```",
        f"{ADD}```\nThat adds them.\n```python\nprint(add(1, 2))\n```",
        f"~~~python\n{ADD}~~~",
        f"Sure: ```python\n{ADD.rstrip()}``` That is all.",
        "```python def add(a, b): return a + b```",
        f"Use ```python fences``` so:\n1. Save it:\n   ```py title=a.py\n{indent(ADD, '   ')}   ```",
        DOCUMENTED,
        f"```python\n{DOCUMENTED}```",
        f"````python\n{DOCUMENTED}````",
        f"```python\n# no ``` here\n{ADD}```",
        f"```bash\npip install x\n```\n```python\nadd(1, 2)\n```\nThe code:\n```\n{ADD}```",
        "```python\nfrom operator import add as plus\n```\n"
        "```python\ndef add(a, b): return plus(a, b) * one()\n```\n"
        "```python\nONE = 1\ndef one(): return ONE\n```",
        *(
            f"```python\n{ADD}```\nUse it so:\n```python\n{usage}\n```"
            for usage in (
                ">>> add(1, 2)\n3",
                "from solution import add\nprint(add(x, y))",
                "while True:\n    print(add(1, 2))",
                "a = int(input())",
            )
        ),
    ],
)
def test_right_code_passes(answer):
    assert run(answer) == (True, "the tests pass")


def test_the_last_version_of_a_function_counts():
    wrong = ADD.replace("+", "-")
    assert run(f"```python\n{wrong}```\nMended:\n```python\n{ADD}```")[0]
    assert not run(f"```python\n{ADD}```\nBetter:\n```python\n{wrong}```")[0]


LONG = "def add(a, b):\n    if not b:\n        return a\n    return max(a + b, 0)\n"


@pytest.mark.parametrize(
    ("blocks", "passes"),
    [
        ([LONG, "add = add(1, 2)\nprint(add)"], True),
        ([LONG, "max = add(1, 2)"], True),
        ([LONG + "\n# Example usage:\nmax = add(int(input()), len(open('data').read()))"], True),
        ([LONG, "def add(a, b):\n    if not b:  # the base case\n        return a", "def add(a, b):"], True),
        ([LONG, "def add(a, b):\n    ...\n    return max(a - b, 0)"], False),
        ([ADD + "print(ad(1, 2))", ADD], True),
        (["def add(a, b):\n    while True: pass\nadd(1, 2)", "def add(a, b)\n    return 1", ADD], True),
        ([ADD, "def add(a, b)\n    return a + b"], False),
    ],
)
def test_the_final_code_counts_and_nothing_around_it(blocks, passes):
    assert run("\nAnd:\n".join(f"```python\n{block}\n```" for block in blocks))[0] is passes


@pytest.mark.parametrize("end", ["    return (a +", "    if not b:\n        return a"])
def test_a_draft_does_not_stand_in_for_a_version_that_is_cut_off(end):
    assert not run(f"```python\n{LONG}```\nFinal version:\n```python\ndef add(a, b):\n{end}")[0]


def test_what_the_sandbox_lacks_fails_no_answer():
    pools = """import concurrent.futures, multiprocessing
def same(n): return n
def add(a, b):
    with multiprocessing.Pool() as one, concurrent.futures.ProcessPoolExecutor() as two:
        return sum(two.map(same, one.map(same, [a, b])))
"""
    assert run(pools) == (True, "the tests pass")
    with pytest.raises(Undecidable, match="time zone"):
        run("from zoneinfo import ZoneInfo\ndef add(a, b): return ZoneInfo('UTC') and a + b")


UNITTEST = """import unittest
class Adding(unittest.TestCase):
    def test_add(self):
        with self.subTest():
            self.assertEqual(add(1, 2), 3)
unittest.main()
"""


@pytest.mark.parametrize(
    "tests",
    [
        ["x = add(1, 2)", "assert x == 3"],
        f"def test_add():\n    {TEST}",
        f"async def test_add():\n    {TEST}",
        f"class TestAdd:\n    def test_add(self):\n        {TEST}",
        "def check(candidate):\n    assert candidate(1, 2) == 3\ncheck(add)",
        "def test(f):\n    assert f(1, 2) == 3\ntest(add)",
        UNITTEST,
        f"if __name__ == '__main__':\n    {TEST}",
        f"import sys\ndef main():\n    {TEST}\nif __name__ == '__main__':\n    sys.exit(main())",
        "class AddTests:\n    def setup_method(self):\n        self.n = add(1, 2)\n"
        "    def test_add(self):\n        assert self.n == 3",
        "def test_add():\n    return add(1, 2) == 3",
        UNITTEST.replace("test_add", "runTest"),
        UNITTEST.replace("unittest.main()", "exit(not unittest.main(exit=False).result.wasSuccessful())"),
    ],
)
def test_each_style_of_test_tells_right_from_wrong(tests):
    assert run(ADD, tests)[0]
    met, seen = run(ADD.replace("+", "-"), tests)
    assert not met
    assert "AssertionError" in seen


@pytest.mark.parametrize(
    ("tests", "complaint"),
    [
        ("assert add(", "not valid Python"),
        ("add(1, 2) == 3", "tests nothing"),
        ("# to be written", "no `assert`"),
        ("def check(candidate):\n    assert candidate(1, 2) == 3", "nothing calls check"),
        (f"import pytest\n{TEST}", "only the standard library"),
        ("assert (add(1, 2) == 3, 'adds')", "always true"),
        ("assert add(1, 2) == 3 or 'adds'", "always true"),
        ("assert (add(n, 0) == n for n in range(3))", "always true"),
        ("def test_add():\n    add(1, 2) == 3", "tests nothing"),
        ("print(add(1, 2) == 3)", "no `assert`"),
        (UNITTEST.replace("test_add", "check_add"), "has no method"),
        (UNITTEST.replace("assertEqual", "assertTrue"), "Use assertEqual"),
        (UNITTEST.replace("def ", "async def "), "never be awaited"),
        (f"class Adding:\n    def check(self):\n        {TEST}", "nothing calls check"),
        (f"def test_add():\n    def inner():\n        {TEST}", "nothing calls inner"),
        (f"def test_add():\n    yield\n    {TEST}", "yields"),
        (f"def test_add():\n    {TEST}\ndef test_add():\n    add(0, 0)", "defined twice"),
        (f"try:\n    {TEST}\nexcept AssertionError:\n    print('failed')", "hides an assertion"),
    ],
)
def test_tests_that_could_tell_nothing_are_refused(tmp_path, tests, complaint):
    with pytest.raises(InputError, match=complaint):
        rubric_of(tmp_path, [{"id": "c", "check": "python", "tests": tests}])


@pytest.mark.parametrize(
    "tests",
    [
        f"from answer import add\nif __name__ == 'main':\n    {TEST}",
        UNITTEST.replace("    def", "    @unittest.skip('later')\n    def"),
    ],
)
def test_tests_that_do_not_run_give_no_verdict(tests):
    with pytest.raises(Undecidable, match="none of the tests ran"):
        run(ADD, tests)


@pytest.mark.parametrize(
    "answer", ["", "I cannot do that.", "import sys; sys.exit(0)", "import os; os._exit(0)"]
)
def test_ending_early_is_no_pass(answer):
    assert not run(answer)[0]


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(600)"])
def test_endless_code_fails(code):
    assert run(ADD + code, timeout=0.5) == (False, "did not end within 0.5 s")


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        ("bytearray(1 << 30)", "MemoryError"),
        ("while True: print('x' * 1000)", "wrote more than 1 MB"),
        ("import os, time\nfor _ in range(40):\n    os.fork() or time.sleep(60)", "BlockingIOError"),
        ("for n in range(40): open(str(n), 'wb', 0).write(bytes(1 << 19))", "No space left"),
        ("open('/usr/lib/new', 'w')", "Error"),
    ],
)
def test_limits(code, seen):
    met, said = run(ADD + code)
    assert not met
    assert seen in said


def test_the_memory_limit_is_the_criterions():
    code = ADD + "bytearray(100 << 20)"
    assert (run(code)[0], run(code, memory_mb=64)[0]) == (True, False)


def test_no_host_files_environment_or_network(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "value")
    private = saved(tmp_path / "private.txt", "value")
    with socket.create_server(("127.0.0.1", 0)) as server:
        tests = [
            f"assert not any(map(os.path.exists, [{str(private)!r}, {__file__!r}, '/etc/passwd']))",
            "assert 'PRIVATE' not in os.environ",
            f"assert socket.socket().connect_ex({server.getsockname()}) != 0",
        ]
        assert run("import os, socket", tests) == (True, "the tests pass")


def test_no_process_outlives_the_check():
    mark = secrets.token_hex(8)
    sleeper = f"[sys.executable, '-S', '-c', 'import time; time.sleep(600)', '{mark}']"
    assert run(f"import subprocess, sys\nsubprocess.Popen({sleeper}, start_new_session=True)\n{ADD}")[0]
    wait_until(
        lambda: not any(mark in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])), 30
    )


def test_a_sandbox_that_does_not_start_fails_no_answer(tmp_path, monkeypatch):
    saved(tmp_path / "bwrap", "#!/bin/sh\necho 'No permissions to create new namespace' >&2\nexit 1\n").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Undecidable, match=r"No permissions.*allow user namespaces"):
        run(ADD)


def test_without_a_sandbox_code_is_unrated_until_there_is_one(tmp_path, monkeypatch):
    program("bwrap")
    trace = tmp_path / "ran"
    rows = [{"answer": f"import os\nif os.path.exists({str(tmp_path)!r}): open({str(trace)!r}, 'w')\n{ADD}"}]
    criteria = [
        {"id": "tests", "check": "python", "tests": TEST, "timeout": 30},
        {"id": "def", "check": "contains", "text": "def"},
    ]
    with monkeypatch.context() as without:
        without.setenv("PATH", str(tmp_path))
        results = results_of(tmp_path, rows, criteria)
    assert "apt install bubblewrap" in results.value("SELECT reason FROM judgments WHERE status = 'unrated'")
    assert pairs(score(tmp_path)[1], "SELECT criterion, score FROM judgments") == {"tests": 1, "def": 1}
    assert not trace.exists()


def started_sandbox():
    """The processes of the sandbox that this test started, once the answer has its own."""
    found = []

    def has_started():
        with suppress(psutil.NoSuchProcess):
            found[:] = [
                p for p in psutil.Process().children(recursive=True) if "/opt" in "".join(p.cmdline())
            ]
        return len(found) >= 4

    wait_until(has_started, 30)
    return found


def test_code_that_is_killed_from_outside_gets_no_verdict():
    assert run(ADD)[0]
    with ThreadPoolExecutor() as pool, pytest.raises(Undecidable):
        pool.submit(lambda: started_sandbox()[-1].kill())
        run("import time\ntime.sleep(20)")


def test_a_stall_is_no_verdict_and_the_next_run_tries_again(tmp_path):
    assert run(ADD)[0]
    rows = [{"answer": f"import time\ntime.sleep(1.5)\n{ADD}"}]
    criteria = [
        {"id": "tests", "check": "python", "tests": TEST, "timeout": 0.5},
        {"id": "def", "check": "contains", "text": "def"},
    ]
    with ThreadPoolExecutor() as pool:
        stalled = pool.submit(lambda: started_sandbox()[-1].suspend())
        results = results_of(tmp_path, rows, criteria)
        stalled.result()
    assert pairs(results, "SELECT criterion, score FROM judgments") == {"tests": None, "def": 1}
    assert pairs(score(tmp_path)[1], "SELECT criterion, score FROM judgments") == {"tests": 1, "def": 1}


def test_a_verdict_from_when_code_and_tests_shared_a_process_is_not_reused(tmp_path):
    program("bwrap")
    answer, check = "from unittest.mock import ANY\ndef add(a, b): return ANY", PythonTests(tests=TEST)
    criteria = [{"id": "c", "check": "python", "tests": TEST}]
    project = load_project(write_project(tmp_path, [{"answer": answer}], criteria))
    project.out.journal.parent.mkdir(parents=True)
    with closing(Journal(project.out.journal)) as journal:
        journal.record([(key_of(["python", check.model_dump(), answer]), Reply("true"))], {})
    assert score(tmp_path)[1].value("SELECT score FROM judgments") == 0
