"""The pages on which staff join, sign in and manage their own account."""
