-- A criterion skips a sample that lacks a column it needs. That must not help the model: the judgment counts
-- as missing where another model was asked it more often on that task, or where it had to pass.
INSERT INTO missing_judgments
WITH lacking AS (
    SELECT sample_id, rule, judge, reason, model, task FROM judgments JOIN keys USING (sample_id)
    WHERE status = 'skipped' AND reason LIKE 'not_applicable: the sample has no %'
), shares AS (
    SELECT model, task, rule, coalesce(n, 0) / answers AS share
    FROM (SELECT model, task, count(*) AS answers FROM keys SEMI JOIN lacking USING (task) GROUP BY ALL)
    JOIN (SELECT DISTINCT task, rule FROM lacking) USING (task)
    LEFT JOIN (SELECT model, task, rule, count(DISTINCT sample_id) AS n FROM lacking GROUP BY ALL) USING (model, task, rule)
), compared AS (
    SELECT *, share > min(share) OVER (PARTITION BY task, rule) AS lopsided FROM shares
)
SELECT sample_id, rule, judge
FROM lacking JOIN compared USING (model, task, rule) JOIN (SELECT rule, must_pass FROM criteria) USING (rule)
WHERE lopsided OR (must_pass AND NOT ends_with(reason, ' reference'));
