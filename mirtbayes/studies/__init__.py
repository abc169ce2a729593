"""Simulation studies: designs, the runner and summaries."""
