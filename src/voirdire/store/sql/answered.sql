-- How many answers each model has to each task. stats/completeness.py explains the other columns.
WITH answers AS NOT MATERIALIZED (FROM samples ANTI JOIN pairs USING (sample_id)),
own AS (SELECT model, task, count(*) AS answers FROM keys ANTI JOIN pair_keys USING (s) GROUP BY ALL),
uneven AS (SELECT task FROM own GROUP BY task HAVING min(answers) < max(answers)),
-- A conversation takes its own course each time, so its last question tells nothing about the task.
same_questions AS (FROM uneven EXCEPT SELECT task FROM answers WHERE _history > 0),
asked AS (SELECT DISTINCT model, task, hash(question, context) AS question FROM answers SEMI JOIN same_questions USING (task)),
of_task AS (SELECT task, count(DISTINCT question) AS n, n < count(*) AS shared FROM asked GROUP BY task),
of_model AS (SELECT model, task, count(*) AS n FROM asked GROUP BY ALL),
numbers AS (
    FROM (SELECT DISTINCT model, repetition FROM answers WHERE repetition IS NOT NULL)
    QUALIFY count(*) OVER (PARTITION BY repetition) > 1
),
numbered AS (SELECT model, count(*) AS numbered FROM numbers GROUP BY model)
SELECT model, task, answers, coalesce(numbered, 0) AS numbered, CASE WHEN t.n IS NULL THEN 1 WHEN shared THEN m.n / t.n END AS questions
FROM own LEFT JOIN of_task t USING (task) LEFT JOIN of_model m USING (model, task) LEFT JOIN numbered USING (model)
