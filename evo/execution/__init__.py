"""Running keyed, pure tasks and storing their records."""
