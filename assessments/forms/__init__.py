"""What makes every staff and candidate form safe: one mechanism for each way to lose work."""
