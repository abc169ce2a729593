"""The PyMC model and its fits: MAP, Laplace, ADVI and NUTS."""
