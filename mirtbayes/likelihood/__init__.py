"""The marginal likelihood: integration rules, kernels and the PyTensor Ops."""
