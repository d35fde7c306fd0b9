"""Logistic regression with a random intercept per subject, by adaptive Gauss–Hermite quadrature."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import chdtrc, expit

from evo.core.types import Floats, Ints

POINTS = 25
MOST_SD = 10.0  # in log-odds; by here a subject's outcomes are all but fixed
PRIOR_SD = 2.5  # of a coefficient per standard deviation, once separation rules out plain fitting
_FLAT = 1e-3  # the most that a Newton step may still add to the log-likelihood
_EXTREME = 7.0  # log-odds that separation always drives some sample past


class Likelihood:
    """The marginal log-likelihood of fixed outcomes. Inside, rows are sorted by subject."""

    def __init__(self, labels: Ints, groups: Ints, points: int = POINTS) -> None:
        self.order = np.argsort(groups, kind="stable")
        _, self.starts, self.subject = np.unique(groups[self.order], True, True)
        self.labels = labels[self.order].astype(np.float64)
        # With one sample each, subjects cannot be told from chance: the intercept's SD is 0.
        self.repeated = len(self.starts) < len(labels)
        self.nodes, weights = np.polynomial.hermite_e.hermegauss(points if self.repeated else 1)
        self.log_weights = np.log(weights / weights.sum()) + self.nodes**2 / 2
        self._modes = np.zeros(len(self.starts))

    def by_subject(self, rows: Floats) -> Floats:
        """Sums over each subject's rows."""
        return np.add.reduceat(rows, self.starts, axis=0)

    def __call__(self, fixed: Floats, sd: float) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its slope in each row's log-odds, and each subject's slope in `sd`.

        The slopes allow for the nodes moving with the parameters, so they are exact for any number
        of points, Laplace's one included.
        """
        own, mode = self.subject, self._find_modes(fixed, sd)
        chance = expit(fixed + sd * mode[own])
        weight = chance * (1 - chance)
        skew = weight * (1 - 2 * chance)
        residual, weights, skews = map(self.by_subject, (self.labels - chance, weight, skew))
        curvature = 1 + sd * sd * weights
        width = curvature**-0.5

        places = mode[:, None] + width[:, None] * self.nodes
        logits = fixed[:, None] + sd * places[own]
        small = np.exp(-np.abs(logits))
        fits = self.labels[:, None] * logits - np.maximum(logits, 0) - np.log1p(small)
        terms = self.by_subject(fits) - places**2 / 2 + self.log_weights
        top = terms.max(axis=1)
        shares = np.exp(terms - top[:, None])
        totals = shares.sum(axis=1)
        shares /= totals[:, None]

        residuals = self.labels[:, None] - np.where(logits > 0, 1.0, small) / (1 + small)
        summed = self.by_subject(residuals)
        pull = shares * (sd * summed - places)
        per_curvature = -(1 + width * (pull @ self.nodes)) / (2 * curvature)
        per_mode = (pull.sum(axis=1) + per_curvature * sd**3 * skews) / curvature
        by_row = (shares[own] * residuals).sum(axis=1) - sd * weight * per_mode[own]
        by_row += sd * sd * skew * per_curvature[own]
        by_sd = (shares * places * summed).sum(axis=1) + per_mode * (residual - sd * weights * mode)
        by_sd += per_curvature * sd * (2 * weights + sd * skews * mode)
        return float((top + np.log(totals * width)).sum()), by_row, by_sd

    def _find_modes(self, fixed: Floats, sd: float) -> Floats:
        """Each subject's likeliest intercept: Newton's method, kept inside a shrinking bracket."""
        high = abs(sd) * np.bincount(self.subject)
        low, mode = -high, np.clip(self._modes, -high, high)
        moved = np.full(len(mode), np.inf)
        for _ in range(200):
            chance = expit(fixed + sd * mode[self.subject])
            slope = sd * self.by_subject(self.labels - chance) - mode
            step = slope / (1 + sd * sd * self.by_subject(chance * (1 - chance)))
            low, high = np.where(slope > 0, mode, low), np.where(slope < 0, mode, high)
            astray = (np.abs(step) > moved / 2) | (mode + step < low) | (mode + step > high)
            step = np.where(astray & (np.abs(step) > 1e-6), (low + high) / 2 - mode, step)
            mode, moved = mode + step, np.abs(step)
            if moved.max() < 1e-8:
                break
        self._modes = mode
        return mode


@dataclass(frozen=True)
class _Problem:
    """An intercept and standardised predictors. The last parameter is the SD, if there is one."""

    likelihood: Likelihood
    design: Floats
    ridge: float = 0.0

    def split(self, parameters: Floats) -> tuple[Floats, float]:
        columns = self.design.shape[1]
        return self.design @ parameters[:columns], float(parameters[columns:].sum())

    def loss(self, parameters: Floats) -> tuple[float, Floats]:
        value, by_row, by_sd = self.likelihood(*self.split(parameters))
        slope = np.append(by_row @ self.design, by_sd.sum())[: len(parameters)]
        weights = parameters[1 : self.design.shape[1]]
        slope[1 : self.design.shape[1]] -= self.ridge * weights
        return self.ridge * float(weights @ weights) / 2 - value, -slope

    def solve(self) -> Floats:
        columns, repeated = self.design.shape[1], self.likelihood.repeated
        # The SD may go negative, which means the same, so that it never sticks at a bound of 0.
        bounds = [(-np.inf, np.inf)] * columns + [(-MOST_SD, MOST_SD)] * repeated
        start = np.append(np.zeros(columns), [1.0] * repeated)
        limits = {"ftol": 1e-13, "gtol": 1e-5, "maxiter": 300, "maxcor": 30}
        return np.asarray(minimize(self.loss, start, jac=True, bounds=bounds, options=limits).x)


@dataclass(frozen=True)
class MixedFit:
    """A fitted model. Coefficients are in the predictors' own units, with the intercept first."""

    problem: _Problem
    parameters: Floats
    to_units: Floats

    @property
    def coefficients(self) -> Floats:
        """Log odds ratios within a subject."""
        return self.to_units @ self.parameters[: len(self.to_units)]

    @property
    def intercept_sd(self) -> float:
        """How much subjects differ, in log-odds."""
        return abs(self.problem.split(self.parameters)[1])

    @property
    def separated(self) -> bool:
        """Whether the predictors split the outcomes, so that a prior had to keep the fit finite."""
        return self.problem.ridge > 0

    @cached_property
    def log_likelihood(self) -> float:
        """Marginal over the random intercepts."""
        return self.problem.likelihood(*self.problem.split(self.parameters))[0]

    @property
    def standard_errors(self) -> Floats:
        """From the observed information; NaN where that is not positive."""
        columns = len(self.to_units)
        variances = np.diag(self.to_units @ self._covariance[:columns, :columns] @ self.to_units.T)
        return np.sqrt(np.where(variances > 0, variances, np.nan))

    @property
    def converged(self) -> bool:
        """Whether this is a maximum, with the SD inside its bound."""
        slope = self.problem.loss(self.parameters)[1][: len(self._covariance)]
        at_peak = abs(slope @ self._covariance @ slope) / 2 < _FLAT
        return bool(at_peak and self.intercept_sd < MOST_SD and self.standard_errors.min() > 0)

    def problems(self) -> list[str]:
        """Why the estimates cannot be taken at face value, if they cannot."""
        found = []
        if self.separated:
            found.append(
                "The predictors separate the outcomes, so some odds ratios have no finite "
                "estimate. A weak prior keeps them finite: read their direction, not their size."
            )
        if self.intercept_sd >= MOST_SD:
            found.append(
                "The fit did not converge: outcomes hardly vary within a subject, so the "
                f"intercept's SD was held at {MOST_SD:g}. Use plain logistic regression instead."
            )
        elif not self.converged:
            found.append("The fit did not converge. Drop predictors, or merge rare categories.")
        return found

    def score_tests(self, predictors: Floats, terms: list[Ints]) -> Floats:
        """For each term, a few columns of `predictors`, a p-value for adding it, without a fit."""
        likelihood = self.problem.likelihood
        _, by_row, by_sd = likelihood(*self.problem.split(self.parameters))
        own = np.column_stack([likelihood.by_subject(by_row[:, None] * self.problem.design), by_sd])
        scores = likelihood.by_subject(by_row[:, None] * predictors[likelihood.order])
        totals = scores.sum(axis=0)
        scores -= own @ np.linalg.lstsq(own, scores, rcond=1e-8)[0]
        each = totals**2 / np.maximum(np.square(scores).sum(axis=0), 1e-12)
        statistics = [
            totals[term] @ np.linalg.pinv(scores[:, term].T @ scores[:, term]) @ totals[term]
            if len(term) > 1
            else each[term[0]]
            for term in terms
        ]
        return np.asarray(chdtrc([len(term) for term in terms], np.maximum(statistics, 0)))

    @cached_property
    def _covariance(self) -> Floats:
        """An SD at 0 or at its bound is taken as known."""
        free = len(self.to_units) + (1e-3 < self.intercept_sd < MOST_SD)
        steps = 1e-4 * np.eye(len(self.parameters))[:free]
        loss = self.problem.loss
        rows = [loss(self.parameters + step)[1] - loss(self.parameters - step)[1] for step in steps]
        information = np.array(rows)[:, :free] / 2e-4
        return np.asarray(np.linalg.pinv((information + information.T) / 2), dtype=np.float64)


def fit_mixed(predictors: Floats, likelihood: Likelihood) -> MixedFit:
    """Maximise the likelihood. The predictors must pass `independent_columns`."""
    mean, spread = predictors.mean(axis=0), predictors.std(axis=0)
    design = np.column_stack([np.ones(len(predictors)), (predictors - mean) / spread])
    to_units = np.diag(np.append(1.0, 1 / spread))
    to_units[0, 1:] = -mean / spread
    problem = _Problem(likelihood, design[likelihood.order])
    parameters = problem.solve()
    if np.abs(problem.split(parameters)[0]).max() > _EXTREME and _is_separated(problem):
        problem = replace(problem, ridge=PRIOR_SD**-2)
        parameters = problem.solve()
    return MixedFit(problem, parameters, to_units)


def independent_columns(predictors: Floats) -> Ints:
    """The columns that are neither constant nor a sum of earlier ones."""
    basis = np.full((len(predictors), 1), len(predictors) ** -0.5)
    kept = []
    for place, column in enumerate(predictors.T):
        centred = column - column[0]
        rest = centred - basis @ (basis.T @ centred)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(centred):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(place)
    return np.array(kept, dtype=np.int64)


def _is_separated(problem: _Problem) -> bool:
    """Whether some direction puts no sample on the wrong side, and any on the right one."""
    signed = np.unique(problem.design * (2 * problem.likelihood.labels - 1)[:, None], axis=0)
    best = linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1))
    return bool(best.success and -best.fun > 1e-4)
