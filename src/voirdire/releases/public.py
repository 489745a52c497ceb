"""A release's results as the public may see them."""

from pathlib import Path

from voirdire.store.duck import Db, literal
from voirdire.store.results import Results

# Errors can name accounts, keys and a network's own addresses. Their causes say enough.
_WITHOUT_ERRORS = {
    "samples": "if(error IS NULL, NULL, 'an error') AS error",
    "judgments": "cause AS reason",
    "judges": "if(stopped IS NULL, NULL, 'before it had rated everything') AS stopped",
    "runs": "list_transform(problems, lambda problem: 'The run fell short.') AS problems",
    "conclusions": r"""if(kind = 'shortfall', regexp_replace(text, '(?s)(\. Mostly[^:]*)?: .*', '.'), text)
                       AS text""",
}


class PublicResults(Results):
    """Without error texts and, unless `name_raters`, without the labellers' names and notes."""

    def __init__(self, path: Path, name_raters: bool) -> None:
        super().__init__(path)
        changes = dict(_WITHOUT_ERRORS)
        if not name_raters:
            changes["gold"] = f"{self._numbered('rater')}, NULL::VARCHAR AS note"
            changes["agreement"] = ", ".join(self._numbered(side, True) for side in ("rater_a", "rater_b"))
        for table, replaced in changes.items():
            kind = "VIEW" if table in ("samples", "judgments") else "TABLE"  # a view has no rowid
            self._db.execute(f"CREATE {kind} {table} AS SELECT * REPLACE ({replaced}) FROM results.{table}")

    def _numbered(self, column: str, beside_judges: bool = False) -> str:
        """Beside judges, a labeller who shares a name with one is marked as human."""
        with super().cursor() as db:
            raters = [name for (name,) in db.execute("SELECT DISTINCT rater FROM gold ORDER BY 1").fetchall()]
            taken = {
                "panel",
                "gold",
                *(name for (name,) in db.execute("SELECT judge FROM judges").fetchall()),
            }
        cases = [
            f"WHEN {literal(f'{name} (human)' if beside_judges and name in taken else name)} THEN 'rater {n}'"
            for n, name in enumerate(raters, 1)
        ]
        return (
            f"CASE {column} {' '.join(cases)} ELSE {column} END AS {column}"
            if cases
            else f"{column} AS {column}"
        )

    def cursor(self) -> Db:
        return self._db.cursor().execute("SET search_path = 'memory.main,results.main'")
