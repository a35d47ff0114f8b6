"""Submitted diffs, and their match to AI output."""
