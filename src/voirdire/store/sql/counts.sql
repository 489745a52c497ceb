UPDATE judges SET rated = n.rated, unrated = n.unrated, skipped = n.skipped, repaired = n.repaired,
                  coverage = n.rated / nullif(n.rated + n.unrated, 0)
FROM (
    SELECT judge, count(score) AS rated, count_if(status = 'unrated') AS unrated,
           count_if(status = 'skipped') AS skipped, count(repaired) AS repaired
    FROM judgments GROUP BY judge
) n WHERE judges.judge = n.judge;

CREATE TABLE distribution AS
WITH counted AS (SELECT r, j, level, count(*) AS n FROM votes WHERE NOT escalated GROUP BY ALL)
SELECT c.criterion, g.judge, l.value, coalesce(n, 0) AS n,
       coalesce(n, 0) / nullif(sum(n) OVER (PARTITION BY l.r, j), 0) AS share
FROM (SELECT DISTINCT r, j FROM counted) JOIN levels l USING (r) LEFT JOIN counted USING (r, j, level)
JOIN criteria c ON c.position = l.r JOIN judges g ON g.position = j
WHERE c.task IS NULL ORDER BY l.r, j, l.level;

CREATE TABLE quote_misses AS
SELECT judge, missed AS verdict, count(*) AS misses, count_if(status = 'unrated')::BIGINT AS unrated
FROM judgments WHERE missed IS NOT NULL GROUP BY ALL ORDER BY ALL;

-- Identical answers make the same prompt in both orders, so they say nothing about position.
CREATE TABLE position_bias AS
SELECT judge, criterion, count(*) AS pairs, count(score) AS n, count_if(flipped)::BIGINT AS flips,
       avg(flipped::INTEGER) AS flip_rate, avg((first = second)::INTEGER) AS same_outcome,
       avg((orders = 'A/B')::INTEGER) FILTER (flipped) AS favours_first
FROM (
    SELECT judge, criterion, score, orders, split_part(orders, '/', 1) AS first,
           split_part(orders, '/', 2) AS second, CASE WHEN score IS NOT NULL THEN first <> second END AS flipped
    FROM judgments ANTI JOIN (FROM pairs WHERE identical) USING (sample_id) WHERE orders IS NOT NULL AND NOT escalated
) GROUP BY ALL ORDER BY ALL;
