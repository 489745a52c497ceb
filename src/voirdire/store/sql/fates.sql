-- A sample passes if it passes every criterion that counts. `faulty` is what its labels say.
WITH labelled AS (
    SELECT sample_id, rule, avg(passed::INTEGER) AS approval, max(weight) AS weight
    FROM gold WHERE NOT stale AND value IS NOT NULL AND set_aside IS NULL GROUP BY ALL
), counted AS (
    SELECT sample_id, c.criterion, c.position, c.type, v.passed, v.value, v.reason, approval, l.weight
    FROM (
        SELECT sample_id, rule, passed, value, reason FROM verdicts
        UNION ALL SELECT DISTINCT sample_id, rule, NULL, NULL, 'the sample lacks a column that it needs'
        FROM missing_judgments SEMI JOIN (SELECT rule FROM criteria WHERE must_pass) USING (rule)
    ) v JOIN criteria c USING (rule) LEFT JOIN labelled l USING (sample_id, rule)
    WHERE (c.weight > 0 OR must_pass) AND c.type <> 'pairwise'
), quotes AS (
    SELECT sample_id, criterion, left(min(coalesce(reasoning, quote)), 300) AS said
    FROM judgments WHERE NOT passed GROUP BY ALL
)
SELECT sample_id, s.task,
       CASE WHEN bool_or(NOT passed) THEN 'rejected' WHEN count(passed) = count(*) THEN 'passing' ELSE 'undecided' END AS fate,
       coalesce(
           string_agg(concat_ws(': ', criterion, coalesce(value, 'fails'), said), '; ' ORDER BY position) FILTER (NOT passed),
           string_agg(criterion || ': ' || reason, '; ' ORDER BY position) FILTER (passed IS NULL),
           'no criterion that counts was judged'
       ) AS why,
       CASE WHEN count(approval) > 0 AND bool_and(approval IS NOT NULL OR type = 'check') THEN bool_or(approval <= 0.5) END AS faulty,
       max(weight) AS weight,
       faulty IS NULL AND bool_or(is_open) AS left_open
FROM (SELECT sample_id IN (SELECT sample_id FROM gold WHERE value IS NULL AND NOT stale UNION FROM gold_skipped) AS is_open,
             sample_id, task FROM samples) s LEFT JOIN counted USING (sample_id) LEFT JOIN quotes USING (sample_id, criterion)
GROUP BY ALL
