"""RLR, its bounds, the other indices, predictive checks and the verdict."""
