-- The leaderboard's score within each value of one column of the samples. A mean below 0 is 0.
SELECT {name} AS dimension, value, model, judge, if(avg(score) < 0, 0, avg(score)) AS score, sum(rated) / sum(asked) AS coverage,
       count(score) AS tasks, sum(answers)::BIGINT AS answers
FROM (
    SELECT value, a.model, a.judge, avg(a.score) AS score, sum(a.rated) AS rated,
           sum(a.asked) AS asked, count(*) AS answers
    FROM ({answers}) a GROUP BY 1, a.model, a.judge, a.task
) GROUP BY value, model, judge ORDER BY value, judge, score DESC
