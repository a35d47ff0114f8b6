"""Hermes's own model calls: by role, checked, capped and logged."""
