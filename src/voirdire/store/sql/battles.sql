-- `score` is what answer A won. Where the panel has no majority, the side that its judges lean to wins.
-- Identical answers make the same prompt in both orders, so they say nothing about position.
-- In a cascade, the panel's orders are those of the judge that decided.
CREATE TEMP MACRO won(verdict) AS CASE verdict WHEN 'A' THEN 1 WHEN 'B' THEN 0 WHEN 'tie' THEN 0.5 END;
CREATE TEMP VIEW fought AS
WITH orders AS (
    SELECT sample_id, rule, judge, score, escalated, panel,
           won(split_part(orders, '/', 1)) AS first, won(split_part(orders, '/', 2)) AS second
    FROM judgments JOIN (SELECT judge, panel FROM judges) USING (judge) SEMI JOIN pairs USING (sample_id)
    WHERE status <> 'skipped'
), of_panel AS (
    SELECT sample_id, rule, avg(first) AS first, avg(second) AS second
    FROM orders o LEFT JOIN routes USING (sample_id, rule)
    WHERE coalesce(o.judge = routes.judge, panel) AND score IS NOT NULL GROUP BY ALL
), said AS (
    SELECT sample_id, rule, judge, score, first, second FROM orders WHERE NOT escalated
    UNION ALL
    SELECT sample_id, rule, 'panel', coalesce(won(value), (sign(round(score - 0.5, 9)) + 1) / 2), first, second
    FROM verdicts SEMI JOIN pairs USING (sample_id) LEFT JOIN of_panel USING (sample_id, rule)
)
SELECT criterion, position AS r, judge, s, p.*, score::DOUBLE AS score,
       CASE WHEN score + first IS NOT NULL THEN if(identical, 0.5, first) END::DOUBLE AS shown_first,
       CASE WHEN score + second IS NOT NULL THEN if(identical, 0.5, second) END::DOUBLE AS shown_second
FROM said JOIN pairs p USING (sample_id) JOIN keys USING (sample_id) JOIN criteria USING (rule);

INSERT INTO battles
SELECT criterion, judge, sample_id, task, model_a, model_b, score, shown_first, shown_second
FROM fought ORDER BY criterion, judge, s;
