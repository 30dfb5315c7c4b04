"""Prints the seconds that PreliZ takes to fit each set of quartiles. Runs in its environment."""

import json
import sys
import time

import numpy as np
import preliz as pz

UPPER_BOUND, answers = json.load(sys.stdin)


def time_fits(quartiles: list[float]) -> float:
    """Return the seconds that PreliZ takes to fit every family to `quartiles`.

    It has no log-t or mirrored families, so it is given logarithms and distances from the bound.
    """
    start = time.perf_counter()
    pz.quartile(pz.Normal(), *quartiles, plot=False)
    pz.quartile(pz.StudentT(nu=3), *quartiles, plot=False)
    pz.quartile(pz.BetaScaled(lower=0, upper=UPPER_BOUND), *quartiles, plot=False)
    for values in (quartiles, [UPPER_BOUND - value for value in reversed(quartiles)]):
        for family in (pz.LogNormal, pz.Gamma, pz.Weibull):
            pz.quartile(family(), *values, plot=False)
        pz.quartile(pz.StudentT(nu=3), *np.log(values), plot=False)
    return time.perf_counter() - start


time_fits(answers[0])  # warm up, since PreliZ compiles on first use
print(json.dumps([time_fits(answer) for answer in answers]))
