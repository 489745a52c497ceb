-- Numbers stand for the names in the heavy steps: `s` a sample, `r` a rule, `j` a judge, `level` a value.
CREATE TEMP TABLE levels AS
SELECT rule, position AS r, generate_subscripts(levels, 1)::TINYINT - 1 AS level, unnest(levels, recursive := true)
FROM criteria;
CREATE TEMP TABLE keys AS SELECT _row::INTEGER AS s, sample_id, model, task FROM samples;
CREATE TEMP TABLE pair_keys AS SELECT s FROM keys SEMI JOIN pairs USING (sample_id);
