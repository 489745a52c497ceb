-- What samples/battles.py noted of each battle. One that came as a row lacks most of these columns.
INSERT INTO pairs
SELECT sample_id, task, model_a, model_b, nullif(_pairing, ''), _sample_a, _sample_b,
       coalesce(_length_a::BIGINT, length(answer_a)), coalesce(_length_b::BIGINT, length(answer_b)),
       coalesce(answer_a = answer_b, false), string_split(nullif(_apart, ''), ',')
FROM samples WHERE _pairing IS NOT NULL ORDER BY _row;
