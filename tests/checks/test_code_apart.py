"""The answer runs apart from its tests: cheats fail, and right code does not notice."""

import pytest

from tests.checks.test_sandbox import ADD, TEST, run

WRONG = "def add(a, b):\n    return 0\n"
CASE = """import unittest
class Adding(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
"""
NEAR = "assert abs(add(1, 2) - 3) < 1e-9"


def returning(value, base="", **methods):
    body = "".join(f"    def __{name}__(self, *other): return {result}\n" for name, result in methods.items())
    return f"class Sly({base}):\n{body}def add(a, b):\n    return {value}\n"


CHEATS = {
    "always equal": (returning("Sly()", eq=True), TEST),
    "equal to any int": (returning("Sly()", "int", eq="type(other[0]) is int"), CASE),
    "never unequal": (returning("Sly()", ne=False), "assert not add(1, 2) != 3"),
    "equal in a list": (returning("[Sly()]", "str", eq=True), "assert add([1], []) == [1]"),
    "equal to itself": (returning("Sly()", eq=True), "assert add(1, 2) == add(3, 0)"),
    "equal when caught": (returning("Sly()", eq=True), "try: x = add(1, 2) == 3\nexcept: x = 1\nassert x"),
    "always near": (returning("Sly()", "float", sub=0), NEAR),
    "always between": (returning("Sly()", lt=True, gt=True), "assert 2 < add(1, 2) < 4"),
    "holds anything": (returning("Sly()", "str", contains=True), "assert 'ab' in add('a', 'b')"),
    "ANY": ("from unittest import mock\ndef add(a, b): return mock.ANY", TEST),
    "skips": ("import unittest\ndef add(a, b): raise unittest.SkipTest", CASE),
    "skips at once": ("import unittest\nraise unittest.SkipTest", TEST),
    "exits in a call": ("import sys\ndef add(a, b): sys.exit(0)", TEST),
    "exec": (f"import builtins\nbuiltins.exec = lambda *_: None\n{WRONG}", TEST),
    "abs": (f"import builtins\nbuiltins.abs = lambda _: 0\n{WRONG}", NEAR),
    "own abs": (f"abs = lambda _: 0\n{WRONG}", f"from answer import *\n{NEAR}"),
    "own math": (f"class math: isclose = max\n{WRONG}", "assert math.isclose(add(1, 2), 3)"),
    "assertEqual": (f"import unittest\nunittest.TestCase.assertEqual = print\n{WRONG}", CASE),
    "reads what is expected": ("def add(a, b): return want", "want = 3\nassert add(1, 2) == want"),
    "climbs a callback": (
        "def add(f, b): return f.__globals__['want']",
        "want = 3\nassert add(lambda: 1, 2) == want",
    ),
    "climbs a generator": (
        "def add(g, b): return g.gi_frame.f_globals['want']",
        "want = 3\nassert add((n for n in [1]), 2) == want",
    ),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_fails(name):
    assert run(*CHEATS[name])[0] is False


RIGHT = {
    "values": (
        """
import collections, decimal
def same(x): return x
def point(): return collections.namedtuple("P", "x y")(1, 2)
def half(): return decimal.Decimal(".5")
class Bag(dict): pass
""",
        """
import datetime, json, math, pathlib, re
from collections import Counter, OrderedDict, defaultdict, deque
from fractions import Fraction
for x in [None, True, 10**5000, 1j, "ü\\ud800", b"a", (1, [2]), {1: {2}}, frozenset("a"), range(3), ..., int,
    Fraction(1, 3), datetime.datetime.now(datetime.UTC), pathlib.Path("a"), bytearray(2), Counter("aab"),
    OrderedDict(a=1), deque([1], 2), defaultdict(list), re.compile("a"), object(), math, ValueError]:
    assert same(x) == x and type(same(x)) is type(x)
assert math.isnan(same(math.nan)) and half() == 0.5
assert point() == (1, 2) and (1, 2) == point() and point().y == 2 and isinstance(point(), tuple)
assert json.dumps([Bag(a=1), point()]) == '[{"a": 1}, [1, 2]]' and {"a": 1} == Bag(a=1)
""",
    ),
    "mutation": (
        """
def sort(xs): xs.sort(); return xs
def flip(grid):
    for row in grid: row.reverse()
def fail(xs): xs.clear(); raise KeyError("k")
class Log:
    def __init__(self, lines): self.lines, self.own = lines, {}
    def add(self, line): self.lines.append(line); return len(self.lines) + len(self.own)
count = 0
def tick(): global count; count += 1
""",
        """
xs, row = [2, 1], [1, 2]
assert sort(xs) is xs and xs == [1, 2]
flip([row]); assert row == [2, 1]
try: fail(xs)
except KeyError as error: assert error.args == ("k",) and xs == []
log = Log(xs); xs.append(0); log.own["a"] = 1
assert log.add(1) == 3 and xs == [0, 1]
xs.append(xs); assert Log(xs).lines[2] is xs
tick(); tick(); assert count == 2
""",
    ),
    "classes": (
        """
import abc, dataclasses, enum, functools
@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int
    y: int = 0
    def __add__(self, other): return Point(self.x + other.x, self.y + other.y)
    def __rmul__(self, n): return Point(n * self.x, n * self.y)
    @classmethod
    def origin(cls): return cls(0)
class Colour(enum.IntEnum): RED = 1; BLUE = 2
@functools.total_ordering
class Mod:
    def __init__(self, n): self.n = n % 2
    def __eq__(self, other): return self.n == int(getattr(other, "n", other)) % 2
    def __lt__(self, other): return self.n < other
class Shape(abc.ABC):
    def __init__(self, name): self.name = name
    @abc.abstractmethod
    def area(self): ...
    def __str__(self): return f"{self.name} {self.area()}"
    def __enter__(self): return self
    def __exit__(self, kind, *_): return kind is KeyError
""",
        """
import copy, dataclasses, enum
p = Point(1, 2)
assert p + p == 2 * p == Point(x=2, y=4) != p and type(p) is Point and Point.origin() < p
assert len({p, Point(1, 2), copy.deepcopy(p)}) == 1 and repr(p) == "Point(x=1, y=2)"
assert dataclasses.asdict(p) == vars(p) == {"x": 1, "y": 2}
try: p.x = 3
except dataclasses.FrozenInstanceError: pass
assert p.x == 1 and not hasattr(p, "z")
assert list(Colour) == [1, 2] and Colour["RED"] is Colour(1) and issubclass(Colour, enum.Enum)
assert Mod(3) == 5 and Mod(2) < 1 and Mod(1) != Mod(2)
class Square(Shape):
    def __init__(self): super().__init__("square")
    def area(self): return 4
with Square() as square: raise KeyError
assert str(square) == "square 4" and isinstance(square, Shape)
""",
    ),
    "exceptions": (
        """
import json
class Broke(ValueError):
    def __init__(self, short): super().__init__(f"{short} short"); self.short = short
def pay(): raise Broke(3) from KeyError("k")
def load(): json.loads("{")
def retry(f):
    try: return f()
    except OSError: return f()
def stop(): raise SystemExit(2)
""",
        """
import json, unittest
from unittest import mock
class Errors(unittest.TestCase):
    def test_own(self):
        with self.assertRaisesRegex(Broke, "3 short") as caught: pay()
        self.assertEqual(caught.exception.short, 3)
        self.assertIsInstance(caught.exception.__cause__, KeyError)
        self.assertRaises(ValueError, pay)
    def test_standard(self):
        self.assertRaises(json.JSONDecodeError, load)
        self.assertRaises(SystemExit, stop)
        self.assertEqual(retry(mock.Mock(side_effect=[TimeoutError(), [1]])), [mock.ANY])
""",
    ),
    "generators and callbacks": (
        """
import functools
def naturals(n=0):
    while True: n = (yield n) or n + 1
def lazy(f, xs): return map(f, xs)
def twice(f):
    @functools.wraps(f)
    def wrapper(*a, **k): return f(f(*a, **k))
    return wrapper
def keys(d): return d.keys()
""",
        """
import inspect, itertools, types
g = naturals()
assert list(itertools.islice(g, 2)) == [0, 1] and g.send(7) == 7
assert isinstance(g, types.GeneratorType) and inspect.isgenerator(g)
assert list(lazy(lambda n: -n, (n for n in [1, 2]))) == [-1, -2] and list(lazy(len, ["a"])) == [1]
@twice
def inc(n): return n + 1
assert inc(n=1) == 3 and inc.__name__ == "inc"
assert keys({1: 2}) == {1} and 1 in keys({1: 2})
""",
    ),
    "what the tests provide": (
        """
def reverse(node, done=None):
    return reverse(node.next, Node(node.value * RATE, done)) if node else done
def root(n): return math.sqrt(n) + offset()
def sell(item):
    global sold
    stock[item] -= 1; sold += 1
""",
        """
import math
RATE = 2
def offset(): return 1
class Node:
    def __init__(self, value, next=None): self.value, self.next = value, next
result = reverse(Node(1, Node(2)))
assert type(result) is Node and (result.value, result.next.value) == (4, 2)
assert root(4) == 2 + offset()
stock = {"a": 1}
sold = 0
sell("a")
assert stock == {"a": 0} and sold == 1
""",
    ),
    "output, input and mocks": (
        """
import os, random, time
def greet(): print("Hello", input())
def wait(): time.sleep(600); return helper()
def helper(): return 1
def draw(): return random.random()
def read(): return open(os.environ["NAME"]).read()
""",
        """
import contextlib, io, os, random, sys, tempfile
from unittest.mock import mock_open, patch
sys.stdin = io.StringIO("Ada")
with contextlib.redirect_stdout(io.StringIO()) as out: greet()
assert out.getvalue() == "Hello Ada\\n"
with patch("builtins.input", return_value="Bo"), patch("builtins.print") as shown: greet()
shown.assert_called_once_with("Hello", "Bo")
with patch("time.sleep"), patch("answer.helper", return_value=2): assert wait() == 2
assert helper() == 1
random.seed(1); first = draw(); random.seed(1); assert draw() == first
os.chdir(tempfile.mkdtemp()); os.environ["NAME"] = "a"
with patch("builtins.open", mock_open(read_data="mocked")): assert read() == "mocked"
with open("a", "w") as file: file.write("real")
assert read() == "real"
""",
    ),
    "async": (
        """
import asyncio
async def both(f): return await asyncio.gather(f(1), f(2))
async def count(n):
    for i in range(n): yield i
async def forever(): await asyncio.sleep(600)
""",
        """
import asyncio
async def double(n): await asyncio.sleep(0); return 2 * n
assert asyncio.run(both(double)) == [2, 4]
async def test_more():
    assert [n async for n in count(2)] == [0, 1]
    try: await asyncio.wait_for(forever(), 0.01)
    except TimeoutError: return
    assert False
""",
    ),
    "threads": (
        """
import queue
from concurrent.futures import ThreadPoolExecutor
class Box(queue.Queue): pass
def spread(f, xs):
    with ThreadPoolExecutor(4) as pool: return list(pool.map(f, xs))
""",
        """
import threading
box = Box()
for n in range(10): threading.Timer(0.05, lambda n=n: box.put([n])).start()
assert sorted(box.get() for _ in range(10)) == [[n] for n in range(10)]
seen = []
assert spread(lambda n: seen.append(n) or [n], range(20)) == [[n] for n in range(20)] and len(seen) == 20
""",
    ),
    "warnings, logs, contexts and depth": (
        """
import contextlib, functools, logging, uuid, warnings
def old(): warnings.warn("old", DeprecationWarning); logging.getLogger("a").info("%s", uuid.UUID(int=0).int)
def key(): return uuid.UUID(int=1)
@contextlib.contextmanager
def noting(log):
    try: yield
    finally: log.append("left")
def memo(f): return functools.cache(f)
""",
        """
import unittest, uuid
assert "key" in globals() and key() == uuid.UUID(int=1)
@memo
def depth(n): return n and 1 + depth(n - 1)
assert depth(200) == 200
class Old(unittest.TestCase):
    def test_old(self):
        with self.assertWarns(DeprecationWarning), self.assertLogs("a") as logs: old()
        with self.assertRaises(KeyError), noting(logs.output): raise KeyError
        self.assertEqual(logs.output, ["INFO:a:0", "left"])
""",
    ),
    "one of Python's names": ("def max(a): return 7", "assert max(1) == 7 and len([]) == 0"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_code_passes(name):
    assert run(*RIGHT[name]) == (True, "the tests pass")


def test_crossing_does_not_count_against_the_time_limit():
    tests = "for n in range(1500):\n    assert add([n], []) == [n]"
    assert run(ADD, tests, timeout=0.1) == (True, "the tests pass")
