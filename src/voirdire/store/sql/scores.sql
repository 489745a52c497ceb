CREATE TABLE verdicts AS
SELECT k.sample_id, l.criterion, CASE WHEN p.level IS NULL THEN 'undecided' ELSE 'decided' END AS status, v.value,
       if(starts_with(decided_by, 'calibrated'), v.score, p.score) AS score,
       CASE WHEN p.level IS NOT NULL THEN decided_by END AS decided_by, p.passed, p.probability, p.disputed,
       CASE WHEN p.level IS NOT NULL THEN NULL WHEN decided_by = 'human' THEN 'waits for a human'
            WHEN p.score IS NULL THEN 'too few judges rated' ELSE 'no majority' END AS reason,
       l.rule
FROM panel p JOIN keys k USING (s) JOIN criteria l ON l.position = p.r LEFT JOIN levels v USING (r, level)
ORDER BY s, r;

-- Python checks count in every judge's score, so that a judge's ranking compares with the panel's.
CREATE TEMP VIEW all_cells AS
WITH checks AS (SELECT votes.* FROM votes JOIN judges ON position = j WHERE judge = 'check'),
own AS (SELECT votes.* FROM votes JOIN judges ON position = j WHERE NOT escalated),
rated_by AS (
    SELECT DISTINCT s, j FROM own JOIN judges ON position = j
    WHERE judge <> 'check' AND EXISTS (FROM checks) AND r NOT IN (SELECT position FROM criteria WHERE type = 'recorded')
)
SELECT s, r, j, score, passed, coalesce(passed, false) AS surely_passed, coalesce(score, 0) AS worst, coalesce(score, 1) AS best
FROM (
    SELECT s, r, j, score, passed FROM own
    UNION ALL SELECT s, r, rated_by.j, score, passed FROM checks JOIN rated_by USING (s)
)
UNION ALL SELECT s, r, -1, score, passed, surely_passed, worst, best FROM panel
UNION ALL SELECT DISTINCT * FROM (
    SELECT s, c.position, unnest(if(g.panel, [g.position, -1], [g.position])), NULL, NULL, false, 0, 1
    FROM missing_judgments JOIN keys USING (sample_id) JOIN criteria c USING (rule) JOIN judges g USING (judge)
);

-- A battle is no answer of one model, and has no score.
CREATE TEMP VIEW cells AS FROM all_cells ANTI JOIN pair_keys USING (s);

-- An answer's score is the weighted mean of its rated criteria, and 0 if it fails a must-pass one.
-- A penalty earns nothing, and failing it takes its weight off. So a score can be below 0, as in HealthBench.
CREATE TEMP VIEW weights AS
SELECT position AS r, must_pass, if(penalty, 0, weight) AS gain, if(penalty, weight, 0) AS loss
FROM criteria WHERE weight > 0 OR must_pass;

CREATE TEMP MACRO score_answers(given) AS TABLE
SELECT s, j, if(fails, least(earned - lost, 0), earned - lost) AS answer_score,
       if(may_fail, least(worst, 0), worst) AS worst_case, if(fails, least(best, 0), best) AS best_case,
       rated, asked
FROM (
    SELECT s, j, bool_or(must_pass AND NOT passed) AS fails, bool_or(must_pass AND NOT surely_passed) AS may_fail,
           coalesce(nullif(sum(gain), 0), nullif(sum(loss), 0), 1) AS possible,
           CASE WHEN sum(gain) = 0 THEN CASE WHEN count(score) > 0 THEN 1 END
                ELSE sum(gain * score) / nullif(sum(gain) FILTER (score IS NOT NULL), 0) END AS earned,
           CASE WHEN sum(loss) = 0 THEN 0
                ELSE sum(loss * (1 - score)) / nullif(sum(loss) FILTER (score IS NOT NULL), 0) * sum(loss) / possible END AS lost,
           coalesce(sum(gain * g.worst) / nullif(sum(gain), 0), 1) - coalesce(sum(loss * (1 - g.worst)), 0) / possible AS worst,
           coalesce(sum(gain * g.best) / nullif(sum(gain), 0), 1) - coalesce(sum(loss * (1 - g.best)), 0) / possible AS best,
           count(score)::INTEGER AS rated, count(*)::INTEGER AS asked
    FROM query_table(given) g JOIN weights USING (r) GROUP BY s, j
);

CREATE TABLE answer_scores AS
SELECT sample_id, keys.model, task, coalesce(judge, 'panel') AS judge, answer_score AS score, worst_case, best_case,
       a.rated, asked
FROM score_answers(cells) a JOIN keys USING (s) LEFT JOIN judges ON position = j;

CREATE TABLE task_scores AS
SELECT model, task, judge, avg(score) AS score, avg(worst_case) AS worst_case, avg(best_case) AS best_case,
       stddev_samp(score) AS spread, sum(rated)::BIGINT AS rated, sum(asked)::BIGINT AS asked, count(*) AS answers
FROM answer_scores GROUP BY ALL;

-- What the humans gave each fully labelled answer, and what a calibrated panel expects them to.
CREATE TEMP VIEW as_labelled AS
SELECT s, r, 0 AS j, mark AS score, if(checked, p.passed, c.passed) AS passed,
       true AS surely_passed, mark AS worst, mark AS best
FROM (SELECT *, decided_by = 'check' AS checked FROM panel WHERE s IN (SELECT s FROM consensus)) p
LEFT JOIN consensus c USING (s, r), LATERAL (SELECT if(checked, p.score, c.score) AS mark);

CREATE TEMP VIEW as_expected AS
SELECT s, r, 0 AS j, coalesce((score + probability) / 2, probability, score) AS score, passed,
       surely_passed, worst, best
FROM panel;

CREATE TEMP VIEW gold_open AS
SELECT sample_id FROM gold WHERE value IS NULL AND NOT stale UNION FROM gold_skipped;

-- Python alone scores the `exact` answers. One is `lost` if nobody could score it, not even a labeller.
CREATE TEMP VIEW predictions AS
SELECT sample_id, model, task, raw, e.answer_score AS predicted, least(e.worst_case, 0) AS worst,
       CASE WHEN h.rated = h.asked THEN h.answer_score END AS labelled, weight,
       sample_id IN (FROM gold_reach) OR NOT EXISTS (FROM gold_reach) AS reached,
       exact,
       sample_id IN (SELECT sample_id FROM judgments WHERE cause = 'generation') OR (exact AND raw IS NULL) AS lost,
       labelled IS NULL AND sample_id IN (FROM gold_open) AS left_open
FROM score_answers(as_expected) e JOIN keys USING (s) LEFT JOIN score_answers(as_labelled) h USING (s)
JOIN (SELECT s, bool_and(type = 'check') AS exact FROM panel JOIN criteria ON position = r WHERE weight > 0 OR must_pass GROUP BY s) USING (s)
JOIN (SELECT sample_id, score AS raw FROM answer_scores WHERE judge = 'panel') USING (sample_id)
LEFT JOIN (SELECT s, max(weight) AS weight FROM consensus GROUP BY s) USING (s) ORDER BY s;
