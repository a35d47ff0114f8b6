"""Presenters for a project's files and steps, shared by reviewers' and candidates' pages."""
