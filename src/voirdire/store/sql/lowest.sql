-- The least that any answer can score. It is 0 unless there are penalties.
WITH sums AS (SELECT task, sum(gain) AS gain, sum(loss) AS loss FROM weights JOIN criteria ON position = r GROUP BY task),
shared AS (SELECT coalesce(sum(gain), 0) AS gain, coalesce(sum(loss), 0) AS loss FROM sums WHERE task IS NULL),
of_tasks AS (
    FROM shared UNION ALL
    SELECT sums.gain + shared.gain, sums.loss + shared.loss FROM sums, shared WHERE task IS NOT NULL
)
SELECT 0 - coalesce(max(loss / gain) FILTER (gain > 0), 0) FROM of_tasks
