"""From the prior to calibration with ArviZ, on a test with guessing and missing answers. Writes six pictures."""

import arviz as az
import numpy as np

import mirtbayes as mb

data = mb.simulate(np.linspace(1.5, 3, 12), np.linspace(2, -4, 12), n_persons=1500, guessing=0.25)
data = data.mask(np.random.default_rng(1).random(data.shape) < 0.1)

right = mb.fit(data, guessing=0.25, method="laplace", log_likelihood=True).add_prior()
wrong = mb.fit(data, family="rasch", method="laplace")

# What the prior expects, and how much it matters.
totals = right.view_totals()
az.plot_ppc_rootogram(totals, group="prior_predictive").savefig("prior_totals.png")
some_items = {"item": ["item1", "item6", "item12"]}
az.plot_prior_posterior(right.idata, var_names="intercepts", coords=some_items).savefig("prior_posterior.png")
print(az.psense_summary(right.idata, var_names="intercepts", coords=some_items))

# Total scores: their counts, and whether each person's is as surprising as it should be.
az.plot_ppc_rootogram(totals).savefig("totals.png")
az.plot_loo_pit(totals).savefig("totals_loo_pit.png")

# The hardest item, predicted from each person's other answers. Only the right model follows the diagonal.
az.plot_ppc_pava(right.view_item("item12")).savefig("item_right.png")
az.plot_ppc_pava(wrong.view_item("item12")).savefig("item_wrong.png")
