"""Why a script is slow: its time on each tier, and the sites and loops that cost most."""
