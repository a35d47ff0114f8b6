"""The project's files over time, as the candidate's machine reported them."""
