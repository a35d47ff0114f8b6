"""Runs a task's checks in a sandbox. It imports no Django and opens no database."""
