"""Keyword and vector search over passages. Uses no model."""
