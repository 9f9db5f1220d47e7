-- Gives each job 999 older copies.
WITH RECURSIVE copies (copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < 999)
INSERT INTO jobs (id, name, priority, memory, status, turn, attempts, summary, created_at, started_at, finished_at)
SELECT format('%08x', copy) || substr(id, 9), name, priority, memory, status, turn, attempts, summary, created_at,
       started_at, finished_at
FROM copies, jobs;

PRAGMA wal_checkpoint(TRUNCATE);
