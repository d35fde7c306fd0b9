"""The cohort, the settings, and the few helpers that every layer shares."""
