-- The battles, with their labels. A model that meets itself shows nothing about its strength.
SELECT criterion, judge, task, model_a, model_b, f.score, shown_first, shown_second, length_a, length_b, identical,
       c.score AS label, c.weight,
       sample_id IN (FROM gold_reach) OR NOT EXISTS (FROM gold_reach) AS reached,
       c.score IS NULL AND sample_id IN (FROM gold_open) AS left_open
FROM fought f LEFT JOIN consensus c USING (s, r) WHERE model_a IS NULL OR model_a <> model_b
ORDER BY r, judge <> 'panel', judge, s
