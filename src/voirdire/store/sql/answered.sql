-- How many answers each model has to each task. stats/completeness.py explains `questions`.
WITH own AS (SELECT model, task, count(*) AS answers FROM keys GROUP BY ALL),
uneven AS (SELECT task FROM own GROUP BY task HAVING min(answers) < max(answers)),
asked AS (SELECT DISTINCT model, task, hash(question, context) AS question FROM samples SEMI JOIN uneven USING (task)),
of_task AS (SELECT task, count(DISTINCT question) AS n, n < count(*) AS shared FROM asked GROUP BY task),
of_model AS (SELECT model, task, count(*) AS n FROM asked GROUP BY ALL)
SELECT model, task, answers, CASE WHEN t.n IS NULL THEN 1 WHEN shared THEN m.n / t.n END AS questions
FROM own LEFT JOIN of_task t USING (task) LEFT JOIN of_model m USING (model, task)
