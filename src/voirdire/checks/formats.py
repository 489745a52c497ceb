"""Checks of JSON answers."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import orjson
from pydantic import Field, field_validator

from voirdire.checks.base import Check, CheckResult, Undecidable
from voirdire.files.models import Json

_FENCED = re.compile(r"(`{3,9}|~{3,9})[ \t]*(?:json\w*|\w*[ \t]*\r?\n)(.*)\1", re.DOTALL | re.IGNORECASE)
_EMAIL = re.compile(r'(?:"[^"]*"|[^\s@.]+(?:\.[^\s@.]+)*)@[^\s@.]+(?:\.[^\s@.]+)*')
_UNCHECKED_FORMATS = ("iri", "iri-reference", "uri-template")


def _is_email(value: object) -> bool:
    return not isinstance(value, str) or bool(_EMAIL.fullmatch(value))


def _cannot_tell(name: str, value: object) -> bool:
    if isinstance(value, str):
        raise Undecidable(f"the format {name} cannot be checked. Use `pattern`")
    return True


def _multiple_of(validator: Any, step: float, value: Any, schema: object) -> Iterator[Exception]:
    """In decimals, as written. In floats, 19.99 is no multiple of 0.01."""
    import jsonschema

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")


class ValidJson(Check):
    name = "json"
    fence: bool = True
    """Whether one Markdown fence around the whole answer is allowed."""

    def decide(self, answer: str, sample: Mapping[str, Any]) -> CheckResult:
        fenced = self.fence and _FENCED.fullmatch(answer.strip())
        try:
            value = orjson.loads(fenced[2] if fenced else answer)
        except orjson.JSONDecodeError as error:
            return False, f"not JSON: {error}"
        return self.inspect(value)

    def inspect(self, value: Any) -> CheckResult:
        return True, "valid JSON"


class JsonSchema(ValidJson):
    name = "json_schema"
    shape: Json = Field(alias="schema")

    @field_validator("shape")
    @classmethod
    def _is_a_schema(cls, shape: dict[str, Any]) -> dict[str, Any]:
        import jsonschema

        try:
            jsonschema.validators.validator_for(shape).check_schema(shape)
        except jsonschema.SchemaError as error:
            raise ValueError(f"not a JSON Schema ({error.message})") from None
        return shape

    @cached_property
    def validator(self) -> Any:
        import jsonschema
        import referencing

        kind = jsonschema.validators.validator_for(self.shape)
        formats = jsonschema.FormatChecker(())
        formats.checkers.update(kind.FORMAT_CHECKER.checkers)
        for name in ("email", "idn-email"):  # the library looks for nothing but an @
            formats.checks(name)(_is_email)
        for name in _UNCHECKED_FORMATS:
            formats.checks(name)(partial(_cannot_tell, name))
        extend: Any = jsonschema.validators.extend
        exact = extend(kind, {"multipleOf": _multiple_of})
        # With `$schema`, a `$ref` to the root would bring the library's own keywords back.
        shape = {key: value for key, value in self.shape.items() if key != "$schema"}
        # An empty registry: a `$ref` to a URL is never fetched.
        return exact(shape, registry=referencing.Registry(), format_checker=formats)

    def inspect(self, value: Any) -> CheckResult:
        from referencing.exceptions import Unresolvable

        try:
            error = next(self.validator.iter_errors(value), None)
        except (Unresolvable, RecursionError) as problem:
            raise Undecidable(f"the schema cannot be applied ({problem})") from None
        return (False, f"{error.json_path}: {error.message[:200]}") if error else (True, "fits")
