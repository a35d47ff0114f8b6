"""Scorecards, comments, the queue and decisions. No views."""
