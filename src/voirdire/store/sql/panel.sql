CREATE TEMP TABLE votes AS
SELECT k.s, c.position AS r, g.position::SMALLINT AS j, l.level, v.score, v.passed, v.escalated
FROM judgments v JOIN keys k USING (sample_id) JOIN criteria c USING (rule) JOIN judges g USING (judge)
LEFT JOIN levels l USING (rule, value) WHERE status <> 'skipped';

-- A judge that skipped a judgment is not on the panel for it. One that failed still is, so that a
-- failure cannot lower the quorum. A family says what more than half of its judges that rated say.
-- `surely_passed` holds whatever the judges that failed would have said.
CREATE TEMP MACRO panel_without(absent) AS TABLE
WITH seats AS (
    SELECT position AS j, judge = 'check' AS checked, dense_rank() OVER (ORDER BY family) AS family
    FROM judges WHERE panel AND judge <> absent
), by_family_and_level AS (
    SELECT s, r, family, checked, level, count(*) AS seats, count(score) AS rated, sum(score) AS total,
           count(*) FILTER (passed) AS passes
    FROM votes JOIN seats USING (j) GROUP BY ALL
), by_family AS (
    SELECT s, r, checked, sum(seats) AS n_seats, sum(rated) AS n_rated, sum(total) / n_rated AS score,
           coalesce(sum(total), 0) / n_seats AS worst, worst + 1 - n_rated / n_seats AS best,
           CASE WHEN max(rated) * 2 > n_rated THEN arg_max(level, rated) END AS vote,
           sign(sum(passes) * 2 - n_rated) AS leaning, sum(passes) * 2 > n_seats AS firm,
           min(level) AS lowest, max(level) AS highest
    FROM by_family_and_level GROUP BY s, r, family, checked
), by_vote AS (
    SELECT s, r, checked, vote, count(*) AS families, count(score) AS heard, sum(n_seats) AS seats,
           sum(n_rated) AS rated, sum(score) AS total, sum(worst) AS worst, sum(best) AS best,
           count(*) FILTER (leaning > 0) AS ayes, count(*) FILTER (leaning < 0) AS noes,
           count(*) FILTER (firm) AS firm, min(lowest) AS lowest, max(highest) AS highest
    FROM by_family GROUP BY s, r, checked, vote
)
SELECT s, r, sum(rated) * 2 > sum(seats) AS quorate, CASE WHEN quorate THEN sum(total) / sum(heard) END AS score,
       CASE WHEN quorate AND max(families) FILTER (vote IS NOT NULL) * 2 > sum(families) THEN arg_max(vote, families) END AS level,
       CASE WHEN NOT quorate THEN NULL WHEN sum(ayes) * 2 > sum(families) THEN true
            WHEN sum(noes) * 2 > sum(families) THEN false END AS passed,
       sum(firm) * 2 > sum(families) AS surely_passed,
       if(quorate, sum(worst) / sum(families), 0) AS worst, if(quorate, sum(best) / sum(families), 1) AS best,
       coalesce(min(lowest) <> max(highest), false) AS disputed,
       CASE WHEN checked THEN 'check' ELSE 'majority' END AS decided_by, NULL::DOUBLE AS probability
FROM by_vote GROUP BY s, r, checked;

CREATE TEMP TABLE panel AS FROM panel_without('');

-- Several labellers: the value that more than half of them gave, and the mean of their scores.
CREATE TEMP TABLE all_labels AS
SELECT s, r, rater, level, g.score, passed, weight, source, set_aside
FROM gold g JOIN keys USING (sample_id) JOIN levels USING (rule, value) WHERE NOT stale;

CREATE TEMP MACRO consensus_of(given) AS TABLE
SELECT s, r, CASE WHEN max(n) * 2 > sum(n) THEN arg_max(level, n) END AS level, sum(total) / sum(n) AS score,
       CASE sign(sum(passes) * 2 - sum(n)) WHEN 1 THEN true WHEN -1 THEN false END AS passed, max(weight) AS weight
FROM (
    SELECT s, r, level, count(*) AS n, sum(score) AS total, count(*) FILTER (passed) AS passes, max(weight) AS weight
    FROM query_table(given) GROUP BY ALL
) GROUP BY s, r;

-- A label that is set aside says nothing about the judges, but still decides where a cascade asks a human.
CREATE TEMP TABLE labels AS FROM all_labels WHERE set_aside IS NULL;
CREATE TEMP TABLE consensus AS FROM consensus_of('labels');
