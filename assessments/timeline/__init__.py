"""The session along one line of time, for reviewers and for the candidate."""
