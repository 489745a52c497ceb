"""Results of an earlier format in today's tables. The file stays as it is, and so does every figure in it."""

from voirdire.store.duck import Db, identifier, script, select


def upgrade(db: Db, stored: str, name: str) -> None:
    """Attaches a database in memory as `name`. The columns that `stored` lacks are NULL in it."""
    db.execute(f"ATTACH ':memory:' AS {name}; USE {name}; {script('tables')}")
    todays = {row["name"] for row in select(db, "SHOW TABLES")}
    for row in select(db, f"SHOW TABLES FROM {stored}"):
        table = identifier(row["name"])
        start = f"INSERT INTO {table} BY NAME" if row["name"] in todays else f"CREATE VIEW {table} AS"
        db.execute(f"{start} FROM {stored}.{table}")
    db.execute(
        """UPDATE leaderboard SET position = place FROM (
               SELECT judge, model, row_number() OVER (PARTITION BY judge ORDER BY score DESC, model) AS place
               FROM leaderboard
           ) p WHERE (leaderboard.judge, leaderboard.model) = (p.judge, p.model) AND position IS NULL;
           USE memory"""
    )
