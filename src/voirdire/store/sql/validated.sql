UPDATE judges SET validated = judge = 'check' OR judge IN (
    SELECT judge FROM validation WHERE reference = 'gold' AND fit <> 'too few labels to tell'
);

INSERT INTO alerts BY NAME
SELECT 'not_validated' AS kind, judge,
       judge || ' is a small judge, and not validated on this data.' AS message
FROM judges WHERE small AND NOT validated AND rated > 0;
