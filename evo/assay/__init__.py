"""From a panel to the bench, and from plates back to scores."""
