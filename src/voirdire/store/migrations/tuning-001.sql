-- The part of each task that had a label in some tune. It never changes.
CREATE TABLE IF NOT EXISTS parts (task TEXT PRIMARY KEY, part TEXT NOT NULL) WITHOUT ROWID;

-- The dev labels that a tune used, with a hash of the rule and the judges that the project then had.
CREATE TABLE IF NOT EXISTS seen (
    sample_id TEXT NOT NULL,
    rule TEXT NOT NULL,
    setup TEXT NOT NULL,
    PRIMARY KEY (sample_id, rule, setup)
) WITHOUT ROWID;

-- Each comparison that was made on the test labels, and the chance of a false "better" that it was given.
CREATE TABLE IF NOT EXISTS tries (key TEXT PRIMARY KEY, tail REAL NOT NULL) WITHOUT ROWID;

-- The results' table of the same name. The types are DuckDB's.
CREATE TABLE IF NOT EXISTS tuning (
    tune BIGINT NOT NULL, started TIMESTAMP, variant VARCHAR, judge VARCHAR, part VARCHAR, against VARCHAR,
    n BIGINT, tasks BIGINT, unrated BIGINT, weighted BOOLEAN, accuracy DOUBLE, kappa DOUBLE, gain DOUBLE,
    gain_low DOUBLE, gain_high DOUBLE, fixed BIGINT, broken BIGINT, tried BIGINT, finding VARCHAR,
    calls BIGINT, cost DOUBLE, labelled_by VARCHAR, ties BIGINT, note VARCHAR
);

-- The dev answers that a variant fixed or broke, and those that the current judges get wrong.
CREATE TABLE IF NOT EXISTS cases (
    tune INTEGER NOT NULL, variant TEXT, judge TEXT, change TEXT, sample_id TEXT, criterion TEXT,
    shown TEXT, answer TEXT, label TEXT, note TEXT, before TEXT, after TEXT, reasoning TEXT
);
