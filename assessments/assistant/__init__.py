"""The candidate's help assistant: set-up, rules and their data, and never the task itself."""
