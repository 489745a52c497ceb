-- How far the labelling has come, for each model and each set of groups that its answers are judged on.
-- A stale or unsure label counts as given here.
WITH answers AS (
    SELECT any_value(model) AS model, list_sort(list(DISTINCT "group")) AS groups,
           sample_id IN (FROM gold_drawn) AS drawn, count(given) = count(*) AS done
    FROM verdicts JOIN (SELECT rule, "group" FROM criteria WHERE type <> 'check') USING (rule)
    JOIN (SELECT sample_id, model FROM samples WHERE error IS NULL) USING (sample_id)
    LEFT JOIN (SELECT DISTINCT sample_id, rule, true AS given FROM gold) USING (sample_id, rule)
    GROUP BY sample_id
)
SELECT model, groups, count(*) FILTER (drawn AND NOT done) AS waiting, count(*) FILTER (NOT drawn) AS undrawn,
       count(*) FILTER (NOT done) AS unlabelled
FROM answers GROUP BY ALL
