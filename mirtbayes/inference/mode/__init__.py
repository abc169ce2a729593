"""Finding the posterior mode, for one model and for a ladder of them."""
