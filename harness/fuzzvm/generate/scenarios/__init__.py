"""The three sources of rounds: one operation each, chains grown at random, and users' scripts."""
