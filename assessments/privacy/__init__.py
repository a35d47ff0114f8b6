"""Retention, erasure, export and the other rights of candidates."""
