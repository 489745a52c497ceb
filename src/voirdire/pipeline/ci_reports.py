"""How a run ended, for a CI system: as JUnit XML, and as a summary in Markdown."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree

from voirdire.errors import Exit
from voirdire.pipeline.publish import Summary
from voirdire.results import markdown
from voirdire.results.conclusions import conclusions_of
from voirdire.results.text_tables import TextTable, text_tables
from voirdire.row import Row
from voirdire.store.output import Output
from voirdire.store.results import Results
from voirdire.wording import counted

_MOST_BYTES, _MOST_GATES, _LONGEST_PROBLEM = 60_000, 50, 2_000
"""GitHub takes a comment of up to 65,536 characters."""
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass
class Ending:
    """A run's outcome. `problems` are all that went wrong beside the gates."""

    exit_code: int
    problems: list[str]
    seconds: float = 0
    gates: list[Row] = field(default_factory=list)
    conclusions: dict[str, list[str]] = field(default_factory=dict)
    tables: list[TextTable] = field(default_factory=list)

    @classmethod
    def of(cls, summary: Summary, out: Output) -> "Ending":
        """Earlier results say nothing about a run that published none."""
        if not summary.published:
            return cls(summary.exit_code, summary.problems, summary.seconds)
        with Results(out.results) as results:
            sections = conclusions_of(results)
            rest = {
                title: [one for one in said if one.kind not in ("gate", "gate_passed")]
                for title, said in sections.items()
            }
            return cls(
                summary.exit_code,
                [one.text for said in rest.values() for one in said if one.fails_run],
                summary.seconds,
                results.rows("FROM gates ORDER BY passed, rowid"),
                {title: [one.text for one in said if not one.fails_run] for title, said in rest.items()},
                [table for table in text_tables(results) if table.rows],
            )

    @property
    def failed_gates(self) -> int:
        return sum(not gate["passed"] for gate in self.gates)


def junit(ending: Ending) -> str:
    """A test for each gate, which can fail, and one for the run, which can only have an error."""
    counts = {
        "tests": str(len(ending.gates) + 1),
        "failures": str(ending.failed_gates),
        "errors": str(int(bool(ending.problems))),
        "time": f"{ending.seconds:.3f}",
    }
    suites = ElementTree.Element("testsuites", counts, name="voirdire")
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="voirdire", skipped="0")

    def case(kind: str, name: str, fault: str | None, said: str) -> None:
        test = ElementTree.SubElement(suite, "testcase", classname=f"voirdire.{kind}", name=name, time="0")
        ElementTree.SubElement(test, fault or "system-out", {"message": said} if fault else {}).text = said

    found = [sentence for said in ending.conclusions.values() for sentence in said]
    case("run", "run", "error" if ending.problems else None, "\n".join(ending.problems or found))
    for gate in ending.gates:
        name = f"{gate['gate']}: {gate['subject']}"
        case("gates", name, None if gate["passed"] else "failure", gate["message"])
    ElementTree.indent(suites)
    xml = ElementTree.tostring(suites, encoding="unicode")
    return _printable(f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n')


def summary_in_markdown(ending: Ending) -> str:
    """The gravest first, and short enough for a pull request's comment."""
    failed, passed = ([g["message"] for g in ending.gates if g["passed"] is way] for way in (False, True))
    sections = {
        "What went wrong": [_shortened(problem) for problem in ending.problems],
        "Gates that failed": _first(failed),
        "Gates that passed": _first(passed),
        **ending.conclusions,
    }
    blocks = [f"# voirdire: {_verdict(ending)}"]
    blocks += [markdown.section(title, said) for title, said in sections.items() if said]
    blocks += map(markdown.table, ending.tables)
    whole = _printable("\n\n".join(blocks) + "\n").encode()
    if len(whole) > _MOST_BYTES:
        whole = whole[: whole.rindex(b"\n", 0, _MOST_BYTES)] + b"\n\nThe rest is in the run's report.\n"
    return whole.decode()


def _verdict(ending: Ending) -> str:
    gates = counted(len(ending.gates), "gate")
    if ending.failed_gates:
        return f"{ending.failed_gates:,} of {gates} failed"
    if ending.exit_code != Exit.DONE:
        return "the run fell short" if ending.exit_code == Exit.SHORTFALL else "the run failed"
    return f"{gates} passed" if ending.gates else "done, and no gate is set"


def _first(gates: list[str]) -> list[str]:
    more = len(gates) - _MOST_GATES
    return gates if more <= 0 else [*gates[:_MOST_GATES], f"{more:,} more are in the table gates."]


def _shortened(problem: str) -> str:
    return problem if len(problem) <= _LONGEST_PROBLEM else f"{problem[:_LONGEST_PROBLEM]}…"


def _printable(text: str) -> str:
    """XML 1.0 has no way to write most control characters."""
    return _UNPRINTABLE.sub("\ufffd", text)
