"""Responses, file readers and scoring by key."""
