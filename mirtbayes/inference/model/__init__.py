"""What is fitted: the specification, its PyMC model, and the objective compiled from that."""
