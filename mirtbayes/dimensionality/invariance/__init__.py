"""Whether a test works alike in several groups."""
