-- Whether a job's worker is started through the MPI launcher. Every earlier job ran on threads.
ALTER TABLE jobs ADD COLUMN needs_ranks INTEGER NOT NULL DEFAULT 0;
