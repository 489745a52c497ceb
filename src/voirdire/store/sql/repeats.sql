-- For each judge, model and thing asked: how many answers there are, and how many surely or possibly pass.
-- The different questions of one task are no repetitions of each other. But a conversation takes its own
-- course each time, so there the task's id decides, unless voirdire derived it from a shared context. And
-- numbers that are unique in a task say that its answers are repetitions.
WITH as_one AS (
    SELECT task FROM (
        SELECT task, bool_or(_history > 0) AS talks, count(DISTINCT repetition) = count(*) AS numbered
        FROM samples ANTI JOIN pairs USING (sample_id) GROUP BY task, model
    ) GROUP BY task HAVING (bool_or(talks) AND task NOT SIMILAR TO 'task-[0-9a-f]{12}') OR bool_and(numbered)
), asked AS (
    SELECT _row AS s, model, task, repetition, if(task IN (FROM as_one), 0, hash(question, context)) AS question
    FROM samples
), fates AS (
    SELECT s, j, bool_and(surely_passed) AS sure, bool_and(passed IS NOT false) AS possible
    FROM cells JOIN criteria ON position = r WHERE (weight > 0 OR must_pass) AND type <> 'pairwise' GROUP BY s, j
)
SELECT coalesce(judge, 'panel') AS judge, asked.model, task, count(*) AS answers, count_if(sure)::BIGINT AS sure,
       count_if(possible)::BIGINT AS possible, count(repetition) > 0 AS numbered
FROM fates JOIN asked USING (s) LEFT JOIN judges ON position = j GROUP BY 1, asked.model, task, question
