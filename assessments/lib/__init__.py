"""Small helpers that use no model, a file for each job."""
