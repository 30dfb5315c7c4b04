"""Equations 2.12 to 2.21 of the thesis for SciPy's SLSQP solver, for tests and benchmarks."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from elicit_widgets.stats.intervals.least_squares import build_constraint_contrasts


def minimize_objective(design, constraints=True, carryover=True):
    """Return the minimum sum of squared errors that SLSQP finds for `design`."""
    expert_count, n = len(design), design.interval_count

    def compute_objective_and_gradient(parameters):
        x = parameters.reshape(expert_count, n + 3)
        probabilities, biases = x[:, :n], x[:, n:]
        unbiased = np.einsum("kjn,kn->kj", design.members, probabilities)
        active = design.anchored * biases[:, None]
        errors = (
            (1 - active.sum(-1)) * unbiased + (active * design.anchors).sum(-1) - design.answers
        )
        probability_gradient = np.einsum(
            "kj,kjn->kn", errors * (1 - active.sum(-1)), design.members
        )
        anchor_offsets = design.anchored * (design.anchors - unbiased[..., None])
        return (errors**2).sum(), 2 * np.c_[
            probability_gradient, np.einsum("kj,kjb->kb", errors, anchor_offsets)
        ].ravel()

    linear_constraints = [
        LinearConstraint(np.kron(np.eye(expert_count), [1] * n + [0] * 3), 1, 1),
        LinearConstraint(np.kron(np.eye(expert_count), [0] * n + [1] * 3), ub=1),
    ]
    if constraints and build_constraint_contrasts(design).size:
        linear_constraints.append(
            LinearConstraint(
                np.kron(build_constraint_contrasts(design).T, np.eye(n + 3)[: n - 1]), 0, 0
            )
        )
    bounds = ([(0, 1)] * (n + 1) + [(0, int(carryover))] * 2) * expert_count
    initial_guess = np.tile([1 / n] * n + [0.1] * 3, expert_count)
    options = {"maxiter": 2000, "ftol": 1e-9}
    return minimize(
        compute_objective_and_gradient,
        initial_guess,
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints=linear_constraints,
        options=options,
    ).fun
