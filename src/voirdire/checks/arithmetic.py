"""The value of an expression. It is never run as Python, and stays in a float's range, so none takes long.

Whole numbers are exact.
"""

import math
import operator
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

NUMBER = r"(?:\d+|\.\d+)(?:[.,]\d+)*(?:[eE][-+]?\d+)?"

_LONGEST = 300
_PLAIN = re.compile(rf"(-?)({NUMBER})")
_WITH_DECIMAL = {
    ".": re.compile(r"((?!0)\d{1,3}(,\d{3})+|(?!0)\d\d?(,\d\d)+,\d{3}|\d*)(\.\d+)?"),
    ",": re.compile(r"((?!0)\d{1,3}(\.\d{3})+|\d+)(,\d+)?"),
}
_GRAMMAR = rf"""
?sum: product | sum "+" product -> add | sum "-" product -> subtract
?product: signed | product "*" signed -> multiply | product "/" signed -> divide
?signed: joined | "-" signed -> negate | "+" signed
?joined: power | joined unspoken -> multiply
?power: atom | atom "^" exponent -> raise
?unspoken: term | term "^" exponent -> raise
?exponent: power | "-" exponent -> negate
?atom: term | NUMBER -> number | atom "!" -> factorial
?term: group | "π" -> pi | "\\frac" group group -> divide | "\\binom" group group -> binomial
    | "√" radicand -> square_root | "√" "[" sum "]" radicand -> root
?radicand: term | NUMBER -> number
?group: "(" sum ")" | "{{" sum "}}"
NUMBER: /{NUMBER}/
%ignore " "
"""


class Unreadable(Exception):
    """What stands there cannot be read as one number."""


class Amount(NamedTuple):
    readings: tuple[float, ...]
    """Two for the likes of 1.200 and 1,200."""
    percent: bool = False
    unrounded: "Amount | None" = None
    """The 1/6 of `1/6 ≈ 0.167`."""


def _whole(number: float) -> int:
    if not (0 <= number <= 1000 and float(number).is_integer()):
        raise ValueError(number)
    return int(number)


def _root(degree: float, number: float) -> float:
    return -math.pow(-number, 1 / degree) if number < 0 and degree % 2 == 1 else math.pow(number, 1 / degree)


def _power(base: float, exponent: float) -> float:
    roughly = math.pow(base, exponent)  # it refuses what is too large
    return base**exponent if isinstance(base, int) and isinstance(exponent, int) else roughly


_OPERATIONS: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda over, under: over / under if over % under else over // under,
    "negate": operator.neg,
    "raise": _power,
    "pi": lambda: math.pi,
    "square_root": math.sqrt,
    "root": _root,
    "factorial": lambda n: math.factorial(_whole(n)),
    "binomial": lambda n, k: math.comb(_whole(n), _whole(k)),
}


def marks_for(digits: str) -> list[str]:
    """The decimal marks with which these digits are one number. A list or a date has none."""
    return [mark for mark, shape in _WITH_DECIMAL.items() if shape.fullmatch(digits)]


def _number(written: str, mark: str) -> float:
    """It is read with the other mark where only that one fits."""
    digits, e, power = written.lower().partition("e")
    if not (marks := marks_for(digits)):
        raise ValueError(written)
    thousands = ".,".replace(mark if mark in marks else marks[0], "")
    whole, _, part = digits.replace(thousands, "").replace(",", ".").partition(".")
    return float(f"{whole}.{part}{e}{power}") if e or part.strip("0") else int(whole or 0)


@cache
def _parser() -> Any:
    import lark

    return lark.Lark(_GRAMMAR, start="sum", parser="lalr")


def _parsed(expression: str) -> Any:
    import lark

    try:
        return _parser().parse(expression)
    except lark.UnexpectedInput:
        raise Unreadable(expression) from None


def _value(tree: Any, mark: str) -> float:
    if tree.data == "number":
        return _number(tree.children[0], mark)
    value = _OPERATIONS[tree.data](*[_value(child, mark) for child in tree.children])
    if not math.isfinite(value):
        raise OverflowError
    return value


def amount_of(expression: str, decimal: str | None) -> Amount:
    if len(expression) > _LONGEST:
        raise Unreadable(expression)
    bare = expression.removesuffix("%").strip()
    try:
        if plain := _PLAIN.fullmatch(bare):
            values = {(-1 if plain[1] else 1) * _number(plain[2], mark) for mark in decimal or ".,"}
        else:
            tree = _parsed(bare)
            values = {_value(tree, mark) for mark in decimal or ".,"}
    except (ArithmeticError, ValueError, RecursionError):
        raise Unreadable(expression) from None
    if not all(map(math.isfinite, values)):
        raise Unreadable(expression)
    return Amount(tuple(sorted(values)), expression.endswith("%"))
