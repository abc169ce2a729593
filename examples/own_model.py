"""A model of your own: items whose curves are asymmetric (the logistic positive exponent model)."""

import pymc as pm

import mirtbayes as mb


class Asymmetric(mb.Family):
    ladder = rotatable = True

    def parameters(self):
        return {
            "slopes": mb.Parameter(pm.Normal.dist(0, 3), ("item", "dim")),
            "intercepts": mb.Parameter(pm.Normal.dist(0, 5), ("item",)),
            "exponent": mb.Parameter(pm.LogNormal.dist(0, 0.5)),
        }

    def probability(self, theta, slopes, intercepts, exponent):
        return pm.math.sigmoid(theta @ slopes.T + intercepts) ** exponent


data = mb.example("lsat7")
fit = mb.fit(data, family=Asymmetric(), method="laplace")
print(fit)
print("exponent:", fit.parameters["exponent"].values.round(2))
print(mb.compare({"asymmetric": fit, "logistic": mb.fit(data)})[["elpd_diff", "dse"]])
print(mb.predictive_check(fit))
