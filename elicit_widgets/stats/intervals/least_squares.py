"""Prava's estimator (eq. 2.12 to 2.21), by an interior-point method batched over respondents.

A respondent's unknowns are two simplices: the probabilities, and the biases with their remainder.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # its slow subpackages load at their first use

from elicit_widgets.array_types import Array
from elicit_widgets.stats.intervals.design import IntervalSurveyDesign, build_simplex_basis

_MIN_GROUP_SIZE = 4  # as in the thesis; smaller groups would constrain individuals
_DAMPING = 1e-4  # keeps steps short where the answers do not determine an unknown
_MAX_REWEIGHTING_ROUNDS = 7
_STARTING_BIASES = 0.04 + 0.84 * np.r_[np.eye(4), np.full((1, 4), 0.25)]


class LeastSquaresEstimate(NamedTuple):
    """The estimated probabilities and biases by respondent, and the total weighted squared
    error.
    """

    probabilities: Array
    biases: Array
    objective: float


def build_constraint_contrasts(design: IntervalSurveyDesign) -> Array:
    """Return independent columns that are orthogonal to the probabilities when eq. 2.18 holds."""
    is_elementary = design.members.sum(-1, keepdims=True) == 1
    unanchored = (design.members * is_elementary * (1 - design.anchored[..., 1:2])).sum(1)
    sizes = unanchored.sum(0)
    is_large_enough = np.minimum(sizes, len(design) - sizes) >= _MIN_GROUP_SIZE
    centered = (unanchored - sizes / len(design))[:, is_large_enough]
    return scipy.linalg.orth(centered, rcond=1e-9) if is_large_enough.any() else centered


def _sum_weighted_squared_errors(design: IntervalSurveyDesign, weights: Array, x: Array) -> Array:
    """Return each respondent's weighted sum of squared errors at the unknowns `x`."""
    errors = (
        design.predict_answers(x[:, : design.interval_count], x[:, design.interval_count : -1])
        - design.answers
    )
    costs: Array = (weights * errors**2).sum(1)
    return costs


def _compute_step_length(x: Array, step: Array) -> Array:
    """Return the largest fraction of `step`, at most 1, that keeps `x` positive."""
    length: Array = 0.99 / np.maximum((-step / x).max(1, keepdims=True), 0.99)
    return length


def _run_interior_point(
    design: IntervalSurveyDesign, weights: Array, x: Array, contrasts: Array, barriers: Array
) -> Array:
    """Take one primal-dual Gauss-Newton step from `x` for each weight in `barriers`."""
    n, free_count = design.interval_count, design.interval_count - 1
    basis = scipy.linalg.block_diag(build_simplex_basis(n), build_simplex_basis(4))
    outer = (basis[:, :, None] * basis[:, None]).reshape(n + 4, -1)
    slopes = design.members[..., :-1] - design.members[..., -1:]
    pairs = (contrasts[:, :, None] * contrasts[:, None]).reshape(len(x), -1)
    rank, duals = contrasts.shape[1], barriers[0] / x
    # Respondents' step lengths differ, which can violate the constraints. Further steps with
    # increasing damping only restore feasibility.
    restoration_steps = [(barriers[-1], damping) for damping in np.geomspace(1e-3, 1e3, 40)]
    for barrier, damping in [(barrier, _DAMPING) for barrier in barriers] + restoration_steps:
        if damping > _DAMPING and np.abs(contrasts.T @ x[:, :n]).max(initial=0) < 1e-10:
            break
        probabilities, biases = x[:, :n], x[:, n:-1, None]
        anchor_offsets = design.compute_anchor_offsets(probabilities)
        errors = (
            design.compute_unbiased_answers(probabilities)
            + (anchor_offsets @ biases)[..., 0]
            - design.answers
        )
        jacobian = np.concatenate(
            [(1 - design.anchored @ biases) * slopes, anchor_offsets], axis=-1
        )
        weighted = (jacobian * weights[..., None]).transpose(0, 2, 1)
        hessian = weighted @ jacobian + ((duals / x + damping) @ outer).reshape(-1, n + 2, n + 2)
        descent = ((barrier / x) @ basis)[..., None] - weighted @ errors[..., None]
        if rank:  # the Schur complement gives the multipliers of the expectation constraints
            inverse = np.linalg.inv(hessian)
            direction = inverse @ descent
            schur = (pairs.T @ inverse[:, :free_count, :free_count].reshape(len(x), -1)).reshape(
                rank, rank, free_count, free_count
            )
            violation = contrasts.T @ (probabilities[:, :free_count] + direction[:, :free_count, 0])
            multipliers = np.linalg.solve(
                schur.swapaxes(1, 2).reshape(violation.size, -1), violation.ravel()
            )
            direction -= (
                inverse[:, :, :free_count]
                @ (contrasts @ multipliers.reshape(rank, free_count))[..., None]
            )
        else:
            direction = np.linalg.solve(hessian, descent)
        step = direction[..., 0] @ basis.T
        dual_step = (barrier - duals * step) / x - duals
        x = (
            x
            + np.minimum(
                _compute_step_length(x, step), 0.2 / np.abs(step).max(1, keepdims=True).clip(0.2)
            )
            * step
        )
        duals = duals + _compute_step_length(duals, dual_step) * dual_step
    return x


def _build_barrier_schedule(initial_weight: float, step_count: int) -> Array:
    return np.geomspace(initial_weight, 1e-10, step_count)


def _compute_error_weights(design: IntervalSurveyDesign, x: Array) -> Array:
    """Return weights inverse to the absolute error, as a quadratic in the fit (Figure 2.1)."""
    fitted, is_answered = (
        design.predict_answers(x[:, : design.interval_count], x[:, design.interval_count : -1]),
        design.question_mask > 0,
    )
    absolute_errors = np.abs(design.answers - fitted)[is_answered]
    powers = fitted[..., None] ** np.arange(3)
    predicted_errors = powers @ np.linalg.lstsq(powers[is_answered], absolute_errors)[0]
    mean_error = max(absolute_errors.mean(), 1e-6)
    weights: Array = (
        design.question_mask * mean_error / np.maximum(predicted_errors, mean_error / 4)
    )
    return weights


def fit(
    design: IntervalSurveyDesign, *, constraints: bool, reweight: bool, carryover: bool
) -> LeastSquaresEstimate:
    """Estimate each respondent's probabilities and biases in `design` by least squares."""
    n, respondent_count = design.interval_count, len(design)
    contrasts = (
        build_constraint_contrasts(design) if constraints else np.empty((respondent_count, 0))
    )
    if not carryover:  # eq. 2.5
        design = replace(design, anchored=design.anchored * [1, 0, 0])
    weights = design.question_mask

    # The problem is not convex, so each respondent gets the best of several starting biases.
    copies = design[np.tile(np.arange(respondent_count), len(_STARTING_BIASES))]
    starts = np.c_[np.full((len(copies), n), 1 / n), _STARTING_BIASES.repeat(respondent_count, 0)]
    candidates = _run_interior_point(
        copies,
        copies.question_mask,
        starts,
        np.empty((len(copies), 0)),
        _build_barrier_schedule(1e-4, 12),
    )
    best = (
        _sum_weighted_squared_errors(copies, copies.question_mask, candidates)
        .reshape(-1, respondent_count)
        .argmin(0)
    )
    x = candidates.reshape(-1, respondent_count, n + 4)[best, np.arange(respondent_count)]
    center = np.r_[np.full(n, 1 / n), np.full(4, 0.25)]

    def refine_solution(x: Array, weights: Array) -> Array:
        return _run_interior_point(
            design, weights, 0.99 * x + 0.01 * center, contrasts, _build_barrier_schedule(1e-5, 24)
        )

    x = refine_solution(x, weights)
    # the constraints can favor minima that are not the best for any one respondent
    if contrasts.shape[1]:
        # In a small panel, each respondent's minimum matters more and extra starts are cheap.
        alternatives = [
            _run_interior_point(
                design,
                weights,
                np.tile(center, (respondent_count, 1)),
                contrasts,
                _build_barrier_schedule(1e-2, 30),
            )
        ]
        for start in starts.reshape(-1, respondent_count, n + 4)[: 5 * (respondent_count < 30)]:
            alternatives.append(
                _run_interior_point(
                    design, weights, start, contrasts, _build_barrier_schedule(1e-3, 30)
                )
            )
        x = min(
            x,
            *alternatives,
            key=lambda solution: _sum_weighted_squared_errors(design, weights, solution).sum(),
        )
    for _ in range(_MAX_REWEIGHTING_ROUNDS - 1 if reweight else 0):
        weights = _compute_error_weights(design, x)
        previous, x = x, refine_solution(x, weights)
        if np.abs(x - previous)[:, :n].mean() < 1e-4:
            break

    # A bias whose anchor never occurred has no estimate, and coherent answers have no bias.
    x[:, n:-1] *= design.anchored.any(1)
    if not contrasts.shape[1]:
        x[:, :n] = design.substitute_coherent_answers(x[:, :n])
        x[design.coherent_mask, n:-1] = 0
    return LeastSquaresEstimate(
        x[:, :n], x[:, n:-1], float(_sum_weighted_squared_errors(design, weights, x).sum())
    )
