-- Each answer's score on the criteria with one tag. As in HealthBench, penalties alone give none.
CREATE TEMP VIEW tagged_cells AS
SELECT {'s': s, 'tag': tag} AS s, cells.* EXCLUDE (s)
FROM cells JOIN (SELECT position AS r, unnest(tags) AS tag FROM criteria) USING (r) JOIN weights USING (r)
QUALIFY sum(gain) OVER (PARTITION BY cells.s, j, tag) > 0;

CREATE TEMP VIEW tag_scores AS
SELECT a.s.tag AS value, keys.model, task, coalesce(judge, 'panel') AS judge, answer_score AS score, a.rated, asked
FROM score_answers(tagged_cells) a JOIN keys ON keys.s = a.s.s LEFT JOIN judges ON position = j;
