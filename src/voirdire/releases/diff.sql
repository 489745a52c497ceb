-- What differs between the results `a` and `b`, and why. `{content}` is all that judges see of a sample.
CREATE MACRO change(kind, name, before, after) AS
kind || ' ' || name || CASE WHEN before IS NULL THEN ' added' WHEN after IS NULL THEN ' removed'
                            WHEN before <> after THEN ' changed' END;
CREATE MACRO unless_same(before, after, text) AS CASE WHEN before <> after THEN text END;

-- Each sample of `a` goes by the id of its partner in `b`. One without a partner keeps its own id, by which it may
-- be found under another model or task, unless that id is now another sample's partner.
CREATE TABLE renamed AS
SELECT id_a AS sample_id, coalesce(id_b, if(id_a IN (SELECT id_b FROM matched WHERE id_a IS NOT NULL), chr(0), '') || id_a) AS id
FROM matched WHERE id_a IS NOT NULL;
CREATE MACRO under_new_ids(name) AS TABLE
SELECT x.* REPLACE (renamed.id AS sample_id) FROM query_table(name) x JOIN renamed USING (sample_id);
CREATE VIEW a_verdicts AS FROM under_new_ids('a.verdicts');

CREATE TABLE fights AS
SELECT 'a' AS side, sample_id, model_a, model_b, against FROM under_new_ids('pairs_a')
UNION ALL SELECT 'b', sample_id, model_a, model_b, against FROM pairs_b;
CREATE MACRO winner(verdict, model_a, model_b) AS
coalesce(CASE verdict WHEN 'A' THEN model_a WHEN 'B' THEN model_b END || ' wins', verdict);

-- A battle that `against` made is none of the user's samples.
CREATE TABLE sample_changes AS
SELECT sample_id, y.task, x.model AS model_a, y.model AS model_b,
       x.content IS NULL OR y.content IS NULL AS one_sided,
       if(sample_id IN (SELECT sample_id FROM fights WHERE against IS NOT NULL), 'battles ', 'samples ') || CASE
           WHEN x.content IS NULL THEN 'added' WHEN y.content IS NULL THEN 'removed'
           WHEN x.content <> y.content THEN 'changed' END AS cause,
       CASE WHEN sample_id NOT IN (SELECT id_b FROM matched WHERE id_a IS NOT NULL AND id_b IS NOT NULL)
            THEN unless_same((x.model, x.task), (y.model, y.task), 'samples moved to another model or task') END AS regrouped
FROM (SELECT sample_id, model, task, {content} AS content FROM under_new_ids('a.samples')) x
FULL JOIN (SELECT sample_id, model, task, {content} AS content FROM b.samples) y USING (sample_id);

CREATE TABLE rule_changes AS
SELECT rule, x.rule IS NULL OR y.rule IS NULL AS one_sided,
       CASE WHEN x.fingerprint IS DISTINCT FROM y.fingerprint
            THEN change('rule', rule, x.fingerprint, y.fingerprint) END AS cause,
       CASE WHEN x.weight <> y.weight OR x.must_pass <> y.must_pass
            THEN 'weight of ' || rule || ' changed' END AS reweighted
FROM a.criteria x FULL JOIN b.criteria y USING (rule);

CREATE TABLE judge_changes AS
SELECT judge, coalesce(x.panel, false) OR coalesce(y.panel, false) AS votes,
       if(y.judge IS NULL, x.calls, y.calls) IS NOT NULL AS prompted,  -- only a judge that asks a model counts calls
       CASE WHEN x.identity_hash IS DISTINCT FROM y.identity_hash AND judge <> 'check'
            THEN change('judge', judge, x.identity_hash, y.identity_hash) END AS cause,
       CASE WHEN x.panel <> y.panel OR x.family <> y.family
            THEN 'seat or family of judge ' || judge || ' changed' END AS reseated
FROM a.judges x FULL JOIN b.judges y USING (judge);

CREATE TABLE prompt_changes AS
SELECT 'prompt ' || name[9:] || ' changed' AS cause FROM a.sources x JOIN b.sources y USING (name)
WHERE name LIKE 'prompts/%.j2' AND x.text <> y.text;

CREATE TABLE verdict_changes AS
SELECT sample_id, rule, y.criterion, x.value AS before, y.value AS after,
       x.value IS DISTINCT FROM y.value AS flipped,
       x.decided_by NOT IN ('majority', 'check') OR y.decided_by NOT IN ('majority', 'check')
           OR 'waits for a human' IN (x.reason, y.reason) AS learned
FROM a_verdicts x JOIN b.verdicts y USING (sample_id, rule)
WHERE x.value IS DISTINCT FROM y.value OR round(x.score, 9) IS DISTINCT FROM round(y.score, 9);

-- A change is a cause only where a judgment differs. If several apply, all are named.
CREATE TABLE causes AS
WITH differing AS (
    SELECT sample_id, rule, judge, x.status AS before, y.status AS after
    FROM under_new_ids('a.judgments') x FULL JOIN b.judgments y USING (sample_id, rule, judge)
    WHERE x.status IS DISTINCT FROM y.status OR x.value IS DISTINCT FROM y.value OR x.score IS DISTINCT FROM y.score
), explained AS (
    SELECT sample_id, rule, judge, before, after,
           CASE WHEN s.one_sided THEN [s.cause] WHEN r.one_sided THEN [r.cause]
                ELSE [c FOR c IN [s.cause, r.cause, j.cause] IF c IS NOT NULL]
                     || if(prompted, (SELECT coalesce(list(cause), []) FROM prompt_changes), []) END AS known
    FROM differing JOIN sample_changes s USING (sample_id) JOIN rule_changes r USING (rule)
    JOIN judge_changes j USING (judge) WHERE votes
)
SELECT DISTINCT sample_id, rule, unnest(if(len(known) > 0, known, ['judge ' || judge || CASE
    WHEN before = 'unrated' AND after = 'rated' THEN ' rated what was unrated'
    WHEN after = 'unrated' THEN ' left judgments unrated'
    WHEN before IS DISTINCT FROM after THEN ' was asked about other answers'
    ELSE ' answered differently' END])) AS cause
FROM explained;

INSERT INTO causes
SELECT sample_id, rule, reseated FROM verdict_changes, judge_changes WHERE reseated IS NOT NULL;

INSERT INTO causes
SELECT sample_id, rule, if(learned, 'calibration or cascade changed', 'the way of combining verdicts changed')
FROM verdict_changes ANTI JOIN causes USING (sample_id, rule);

CREATE TABLE flips AS
SELECT sample_id, s.model_b AS model, task, criterion, winner(v.before, x.model_a, x.model_b) AS before,
       winner(v.after, y.model_a, y.model_b) AS after, list(causes.cause ORDER BY causes.cause) AS causes
FROM verdict_changes v JOIN causes USING (sample_id, rule) JOIN sample_changes s USING (sample_id)
LEFT JOIN (FROM fights WHERE side = 'a') x USING (sample_id) LEFT JOIN (FROM fights WHERE side = 'b') y USING (sample_id)
WHERE flipped GROUP BY ALL;

CREATE TABLE model_causes AS
SELECT model, list(DISTINCT cause ORDER BY cause) AS causes FROM (
    SELECT unnest([model_a, model_b]) AS model, found.cause FROM (
        SELECT DISTINCT sample_id, cause FROM causes
        UNION SELECT sample_id, reweighted FROM b.verdicts JOIN rule_changes USING (rule)
        UNION SELECT sample_id, regrouped FROM sample_changes WHERE NOT one_sided
    ) found JOIN sample_changes USING (sample_id) WHERE found.cause IS NOT NULL
) GROUP BY model;

CREATE TABLE models AS
SELECT model, x.rank AS rank_a, y.rank AS rank_b, x.score AS score_a, y.score AS score_b, difference, tasks_paired,
       round(x.score, 9) IS DISTINCT FROM round(y.score, 9) AS rescored,
       CASE WHEN x.judge IS NULL THEN ['model added'] WHEN y.judge IS NULL THEN ['model removed']
            WHEN rescored OR abs(difference) > 1e-9 THEN coalesce(causes, ['the way of scoring changed'])
            WHEN (x.rank IS NULL) <> (y.rank IS NULL) THEN ['coverage or min_coverage changed']
            ELSE ['other models moved'] END AS causes
FROM (FROM a.leaderboard WHERE judge = 'panel') x FULL JOIN (FROM b.leaderboard WHERE judge = 'panel') y USING (model)
LEFT JOIN model_causes USING (model) LEFT JOIN paired USING (model);

CREATE TABLE arena_moves AS
WITH why AS (
    SELECT criterion, model, list(DISTINCT cause ORDER BY cause) AS causes FROM (
        SELECT criterion, unnest([model_a, model_b]) AS model, cause FROM causes JOIN fights USING (sample_id)
        JOIN (SELECT rule, criterion FROM a.criteria UNION SELECT rule, criterion FROM b.criteria) USING (rule)
    ) GROUP BY ALL
)
SELECT criterion, model, x.rank AS rank_a, y.rank AS rank_b, x.rating AS rating_a, y.rating AS rating_b,
       x.win_rate AS win_rate_a, y.win_rate AS win_rate_b,
       CASE WHEN x.judge IS NULL AND criterion IN (SELECT criterion FROM arena_a) THEN ['model added']
            WHEN y.judge IS NULL AND criterion IN (SELECT criterion FROM arena_b) THEN ['model removed']
            WHEN causes IS NOT NULL THEN causes
            WHEN (x.rank IS NULL) <> (y.rank IS NULL) THEN ['coverage or min_coverage changed']
            ELSE ['other models moved'] END AS causes
FROM arena_a x FULL JOIN arena_b y USING (criterion, model) LEFT JOIN why USING (criterion, model)
WHERE rank_a IS DISTINCT FROM rank_b OR round(win_rate_a, 9) IS DISTINCT FROM round(win_rate_b, 9) OR abs(rating_a - rating_b) >= 0.5;

CREATE TABLE changes AS
SELECT change, count(*) AS n FROM (
    SELECT unnest([cause, reweighted]) AS change FROM rule_changes
    UNION ALL SELECT unnest([cause, reseated]) FROM judge_changes
    UNION ALL SELECT cause FROM prompt_changes
    UNION ALL SELECT unnest([cause, if(one_sided, NULL, regrouped)]) FROM sample_changes
    UNION ALL SELECT 'labels changed' FROM (SELECT sample_id, rule, rater, value FROM under_new_ids('a.gold') WHERE NOT stale) x
    FULL JOIN (SELECT sample_id, rule, rater, value FROM b.gold WHERE NOT stale) y USING (sample_id, rule, rater)
    WHERE x.value IS DISTINCT FROM y.value
) WHERE change IS NOT NULL GROUP BY change;
