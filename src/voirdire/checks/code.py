"""`check: python`: the answer's code against the criterion's tests."""

import ast
from collections.abc import Mapping
from typing import Any

from pydantic import Field, field_validator

from voirdire.checks.base import Check, CheckResult
from voirdire.checks.review import review
from voirdire.checks.sandbox import run_sandboxed
from voirdire.files.models import Many, Number


class PythonTests(Check):
    name = "python"
    tests: Many[str] = Field(min_length=1)
    timeout: Number = Field(5, gt=0, le=600)
    memory_mb: int = Field(512, ge=64)

    @field_validator("tests")
    @classmethod
    def _compile(cls, tests: list[str]) -> list[str]:
        try:
            tree = ast.parse("\n".join(tests), "tests")
            review(tree)
            compile(tree, "tests", "exec")
        except SyntaxError as error:
            raise ValueError(f"the tests are not valid Python ({error})") from None
        return tests

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        return run_sandboxed(answer, "\n".join(self.tests), self.timeout, self.memory_mb)
