-- The rules that labels were given under, as JSON. They tell a reworded rule from a changed answer.
CREATE TABLE IF NOT EXISTS wordings (key TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;

-- `gold keep`: the labels on this version of a card also hold for the card that shows `new_content`.
CREATE TABLE IF NOT EXISTS kept (
    sample_id TEXT NOT NULL,
    criterion TEXT NOT NULL,
    rule_hash TEXT NOT NULL,
    content TEXT NOT NULL,
    new_content TEXT NOT NULL,
    created TEXT NOT NULL,
    PRIMARY KEY (sample_id, criterion, rule_hash, content, new_content)
) WITHOUT ROWID;
