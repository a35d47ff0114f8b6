"""A candidate's invitation, consent, key and lifecycle."""
