"""Finding narrow clusters of items that depend on each other beyond the broad abilities."""
