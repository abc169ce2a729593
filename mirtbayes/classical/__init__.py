"""Polychorics, limited-information factor analysis, rotation and parallel analysis."""
