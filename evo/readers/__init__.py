"""Files to cohorts."""
