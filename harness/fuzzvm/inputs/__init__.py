"""What users bring: scripts, modules, headers, settings and the corpus."""
