"""Result folders and their offline report."""
