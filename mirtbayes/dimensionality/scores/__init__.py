"""Which scores are worth reporting."""
