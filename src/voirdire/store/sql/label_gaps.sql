-- Each judge's score beside the labellers', on every labelled verdict. A preference is neither strict nor lenient.
-- A label that was not drawn at random stands for itself alone.
SELECT s, judge, rule, "group" AS criterion, v.score AS said, c.score AS label,
       coalesce(c.weight, 1) AS weight, c.weight IS NOT NULL AS drawn, steps
FROM (
    SELECT s, r, judge, score FROM votes JOIN judges ON position = j WHERE NOT escalated
    UNION ALL SELECT s, r, 'panel', score FROM panel WHERE decided_by <> 'human'
) v JOIN consensus c USING (s, r) JOIN criteria ON position = r
JOIN (SELECT rule, list_sort(list(DISTINCT score)) AS steps FROM levels GROUP BY rule) USING (rule)
WHERE v.score IS NOT NULL AND type NOT IN ('check', 'pairwise')
