-- From here on, a label's `content` is a hash of what its card showed. Before, it was the sample's `_content`,
-- which leaves out further columns. These are the answers that such labels and sheets can be about.
CREATE TABLE IF NOT EXISTS earlier_answers (sample_id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT OR IGNORE INTO earlier_answers SELECT sample_id FROM items UNION SELECT sample_id FROM labels;

-- What their columns held, as JSON with a hash for each. `content` is the start of the sample's `_content`.
CREATE TABLE IF NOT EXISTS earlier_columns (
    sample_id TEXT NOT NULL,
    content TEXT NOT NULL,
    columns TEXT NOT NULL,
    PRIMARY KEY (sample_id, content)
) WITHOUT ROWID;

-- A sheet's row that was stale when it was imported had both hashes in one column.
UPDATE labels SET rule_hash = substr(rule_hash, 2, 12), content = substr(rule_hash, 15)
WHERE rule_hash LIKE '#____________-________';

-- The cards on which a rater has seen the judges' verdicts. It takes over from `reveals`.
CREATE TABLE IF NOT EXISTS revealed_cards (
    rater TEXT NOT NULL,
    sample_id TEXT NOT NULL,
    criterion TEXT NOT NULL,
    rule_hash TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (rater, sample_id, criterion, rule_hash, content)
) WITHOUT ROWID;
INSERT OR IGNORE INTO revealed_cards
SELECT rater, sample_id, criterion, rule_hash, content FROM labels JOIN reveals USING (rater, sample_id);

-- For the hash of a gold file: the hashes of the rules and columns when a run first read it, as JSON.
CREATE TABLE IF NOT EXISTS gold_files (file TEXT PRIMARY KEY, noted TEXT NOT NULL);
