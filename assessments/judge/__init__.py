"""An advisory, blind comparison of solutions."""
