-- In a cascade, one judge speaks for the panel: the one that the judgment was routed to.
UPDATE panel SET score = d.score, level = d.level, passed = d.passed, surely_passed = coalesce(d.passed, false),
                 worst = coalesce(d.score, 0), best = coalesce(d.score, 1), decided_by = d.decided_by
FROM (
    SELECT k.s, c.position AS r, coalesce(v.score, h.score) AS score, coalesce(v.level, h.level) AS level,
           coalesce(v.passed, h.passed) AS passed, if(judge = 'human', 'human', 'cascade: ' || judge) AS decided_by
    FROM routes JOIN keys k USING (sample_id) JOIN criteria c USING (rule) LEFT JOIN judges g USING (judge)
    LEFT JOIN votes v ON (v.s, v.r, v.j) = (k.s, c.position, g.position)
    LEFT JOIN consensus_of('all_labels') h ON judge = 'human' AND h.s = k.s AND h.r = c.position
) d WHERE panel.s = d.s AND panel.r = d.r;

UPDATE cascade SET decided = (SELECT count(level) FROM panel WHERE decided_by = 'human') WHERE judge = 'human';
