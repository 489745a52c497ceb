"""How reliably the first model passes, and what the judges did not see of the conversations."""

from collections.abc import Iterator

from voirdire.results.conclusions.conclusion import FOUND, NOTE, TRUST, WARNING, Conclusion
from voirdire.results.leaderboard import panel_leaderboard
from voirdire.store.duck import Db, first_cell, select
from voirdire.store.results import GIVEN_SAMPLES
from voirdire.text.transcript import NOT_SHOWN
from voirdire.wording import counted, percent


def reliability(db: Db) -> Iterator[Conclusion]:
    query = "FROM reliability WHERE judge = 'panel' AND k > 1 ORDER BY k"
    highest = {row["model"]: row for row in select(db, query)}
    models = (row["model"] for row in panel_leaderboard(db) if row["score"] is not None)
    if highest and (row := next(filter(None, map(highest.get, models)), None)):
        k = row["k"]
        text = (
            f"Given {k} tries, {row['model']} passes {percent(row['pass_all'])} of the tasks every time "
            f"(pass^{k}), and {percent(row['pass_any'])} at least once (pass@{k})."
        )
        if row["unknown"]:
            text += (
                f" That gives no credit for {counted(row['unknown'], 'unrated or missing answer')}. "
                f"At best, it is {percent(row['pass_all_best'])} and {percent(row['pass_any_best'])}."
            )
        yield Conclusion(FOUND, NOTE, "reliability", text)


def unseen(db: Db) -> Iterator[Conclusion]:
    columns = {row["column_name"] for row in select(db, "DESCRIBE samples")}
    if not {"_history", "messages"} <= columns or not first_cell(db, "SELECT count(_history) FROM samples"):
        return
    (row,) = select(
        db,
        f"""SELECT count(*) AS n, count(*) FILTER (NOT ends_with(messages, answer)) AS go_on,
                  count(*) FILTER (contains(messages, ?)) AS with_files
           FROM {GIVEN_SAMPLES} WHERE _history IS NOT NULL""",
        [NOT_SHOWN],
    )
    of_all = f"of {counted(row['n'], 'conversation')}"
    if row["go_on"] and first_cell(db, "SELECT 1 FROM criteria WHERE scope = 'answer' AND type <> 'check'"):
        text = (
            f"In {row['go_on']:,} {of_all}, the user or a tool comes after the last assistant turn. That "
            "turn is the answer, and only criteria on the whole conversation see what follows it."
        )
        yield Conclusion(TRUST, NOTE, "conversations", text)
    if row["with_files"]:
        text = f"In {row['with_files']:,} {of_all} there is an image, a sound or a file, which no judge sees."
        yield Conclusion(TRUST, WARNING, "conversations", text)
