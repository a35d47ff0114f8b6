"""Hidden tests, run by a runner on submissions and snapshots: the jobs and their results."""
