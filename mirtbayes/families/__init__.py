"""Item response functions with their priors, and simulation from them."""
