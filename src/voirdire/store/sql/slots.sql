-- The slot of each answer: a task and a repetition. Answers of different models meet if they have the same one.
WITH answers AS (
    SELECT _row, model, task, repetition, md5(trim(question)) AS question, {asked} AS asked,
           error IS NULL AND answer IS NOT NULL AS usable
    FROM {answers}
), topics AS (
    -- samples/topics.py says which questions are plain.
    SELECT *, if(asked IN (SELECT question FROM plain_questions), asked, task) AS topic FROM answers
), asked AS (
    SELECT *, count(DISTINCT model) OVER (PARTITION BY topic, question) > 1 AS shared FROM topics WHERE question IS NOT NULL
), by_question AS (
    -- Where a task has several questions, which other models were asked too, each has its own slots.
    SELECT topic FROM asked GROUP BY topic, model, repetition HAVING count(DISTINCT question) > 1
    INTERSECT SELECT topic FROM asked GROUP BY topic, model HAVING bool_and(shared)
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY model, topic, part, repetition ORDER BY _row) AS n
    FROM (SELECT *, if(topic IN (FROM by_question), coalesce(question, ''), '') AS part FROM topics)
)
-- Answers without a repetition are numbered in order.
SELECT _row, model, min(task) OVER (PARTITION BY topic) AS task, usable,
       coalesce(repetition || if(n > 1, '/' || n, ''), n::VARCHAR) AS attempt, md5(to_json([topic, part, attempt])) AS slot
FROM numbered ORDER BY _row
