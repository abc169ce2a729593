"""Posteriors of the items and of the persons."""
