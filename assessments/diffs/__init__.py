"""Reading and showing diffs. Uses no model."""
