"""The evopanel command."""
