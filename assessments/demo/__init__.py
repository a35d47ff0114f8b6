"""`hermes serve --demo`: a provider that needs no account, and invented candidates."""
