"""Applicant-tracking systems: one flow, and a folder for each system."""
