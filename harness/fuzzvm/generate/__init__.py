"""Makes the cases of a campaign. `case` says what one is, and `sweep` gives their order."""
