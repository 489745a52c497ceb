-- For each model, what its answers lack of the verdicts that count in the panel's score.
WITH counting AS (FROM criteria WHERE weight > 0 OR must_pass),
skips AS (SELECT sample_id, count(DISTINCT rule) AS n FROM missing_judgments SEMI JOIN counting USING (rule) GROUP BY 1),
waits AS (
    SELECT sample_id, count(*) AS n FROM verdicts SEMI JOIN counting USING (rule) WHERE reason = 'waits for a human' GROUP BY 1
), answers AS (
    SELECT model, asked - rated AS open, coalesce(skips.n, 0) AS skipped, coalesce(waits.n, 0) AS waiting,
           sample_id IN (SELECT sample_id FROM judgments WHERE cause = 'generation') AS failed
    FROM answer_scores LEFT JOIN skips USING (sample_id) LEFT JOIN waits USING (sample_id) WHERE judge = 'panel'
)
SELECT model, count(*) FILTER (failed) AS failed, sum(skipped)::BIGINT AS skipped, sum(waiting)::BIGINT AS waiting,
       sum(if(failed, 0, open - skipped - waiting))::BIGINT AS unrated
FROM answers GROUP BY model
