"""Sample a posterior with NUTS and diagnose it with ArviZ. Writes trace.png."""

import arviz as az
import numpy as np

import mirtbayes as mb

slopes = np.kron(np.eye(2), np.linspace(1, 2, 6)[:, None])
data = mb.simulate(slopes, np.linspace(-1, 1, 12), n_persons=1000, correlation=0.4)

fit = mb.fit(data, n_dims=2, method="nuts", log_likelihood=True)
print(fit)
print(az.summary(fit.idata, var_names="intercepts"))
print(az.loo(fit.idata))
az.plot_trace_dist(fit.idata, var_names="intercepts", coords={"item": ["item1", "item2"]}).savefig("trace.png")

interval = fit.rotate("oblimin").interval(0.9)["correlation"].sel(dim=1, other_dim=2)
print("90% interval of the factor correlation:", interval.values.round(2))
