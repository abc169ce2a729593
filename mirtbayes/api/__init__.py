"""The public functions and the result object: the one place that joins the layers."""
