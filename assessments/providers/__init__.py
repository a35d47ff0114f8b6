"""Accounts at model providers, and their prices."""
