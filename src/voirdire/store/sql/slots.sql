-- The slot of each answer: a task and a repetition. Answers of different models meet if they have the same one.
WITH answers AS (
    SELECT _row, model, task, repetition, md5(trim(question)) AS question, error IS NULL AND answer IS NOT NULL AS usable
    FROM {answers}
), plain_questions AS (
    -- A task that voirdire derived from a context is no guide where each model retrieved its own.
    -- There the question is the topic, unless a model was asked it about several contexts.
    SELECT question FROM (
        SELECT question, count(DISTINCT task) = 1 AND bool_and(task SIMILAR TO 'task-[0-9a-f]{{12}}') AS is_plain
        FROM answers WHERE question IS NOT NULL GROUP BY question, model
    ) GROUP BY question HAVING bool_and(is_plain)
), topics AS (
    SELECT *, if(question IN (FROM plain_questions), question, task) AS topic FROM answers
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
