"""The answers that are left to label, and the commands that get some more of them labelled."""

from collections.abc import Sequence
from functools import cached_property
from shlex import quote

from voirdire.row import Row
from voirdire.store.duck import Db, script, select
from voirdire.wording import counted


class Unlabelled:
    def __init__(self, db: Db) -> None:
        self._db = db

    @cached_property
    def _rows(self) -> list[Row]:
        return select(self._db, script("unlabelled"))

    def is_everywhere(self, group: str) -> bool:
        return all(group in row["groups"] for row in self._rows)

    def steps(self, more: int, models: Sequence[str] = (), group: str = "", drawn: bool = False) -> str:
        """The end of a sentence on how to get `more` labelled answers. Those that are drawn already go first.

        With `drawn` they must come from a draw, so answers that a file has labels for will do too.
        """
        rows = [
            row
            for row in self._rows
            if (not models or row["model"] in models) and (not group or group in row["groups"])
        ]
        waiting, undrawn, unlabelled = (
            sum(row[name] for row in rows) for name in ("waiting", "undrawn", "unlabelled")
        )
        new = min(more - waiting, undrawn if drawn else unlabelled - waiting)
        first = f"label the {counted(waiting, 'drawn answer')} still open with `voirdire gold label`"
        if new <= 0:
            return first if waiting else "add samples, as no answer is left to label"
        as_list = len(models) > 2 and not any("," in model for model in models)
        where = "".join(f" --models {quote(each)}" for each in ([",".join(models)] if as_list else models))
        where += f" --group {quote(group)}" if group else ""
        draw = f"`voirdire gold draw -n {new}{where}`, then `voirdire gold label`"
        if waiting + new < more:
            draw += ". That takes all that are left, so for more, add samples"
        return f"beside the {waiting:,} drawn and still open, run {draw}" if waiting else f"run {draw}"
