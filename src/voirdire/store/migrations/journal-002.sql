-- What is known of the model behind each judge. `record` is JSON.
CREATE TABLE IF NOT EXISTS judges (identity TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
