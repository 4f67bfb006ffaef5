"""Makes the cases that a campaign plays: see `case` for what one is, and `sweep` for their order."""
