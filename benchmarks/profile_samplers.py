"""Samplers for the profile benchmark. Every prior is uniform on the target's box."""

from dataclasses import dataclass

import numpy as np

SAMPLER_NAMES = ("metropolis", "nested", "independent")
LIVE_POINT_COUNT = 500
REPLACEMENT_BATCH_SIZE = 100
INDEPENDENT_ROW_COUNT = 10_000
METROPOLIS_ROW_COUNT = 30_000
WALKER_COUNT = 8
METROPOLIS_THINNING = 3


@dataclass(frozen=True)
class Run:
    points: np.ndarray
    chi2: np.ndarray
    weights: np.ndarray


def draw_steps(rng, pool, step_count, scale):
    """Return symmetric differential-evolution steps. 3% are unscaled, to jump between modes."""
    first, second = rng.integers(len(pool), size=(2, step_count))
    factors = scale * np.exp(rng.uniform(-1, 0.5, step_count))
    factors[rng.random(step_count) < 0.03] = 1
    return factors[:, None] * (pool[first] - pool[second])


def advance_walkers(target, points, chi2, steps, chi2_limit):
    """Apply in place the `steps` that end below `chi2_limit`, and return the acceptance rate."""
    proposals = points + steps
    proposal_chi2 = target.compute_sampled_chi2(proposals)
    is_accepted = proposal_chi2 < chi2_limit
    points[is_accepted] = proposals[is_accepted]
    chi2[is_accepted] = proposal_chi2[is_accepted]
    return is_accepted.mean()


def advance_metropolis(target, rng, points, chi2, steps):
    return advance_walkers(target, points, chi2, steps, chi2 + rng.exponential(2, len(chi2)))


def adapt_scale(scale, acceptance_rate):
    return scale * np.exp(0.3 * (acceptance_rate - 0.3))


def sample_nested(target, rng):
    """Return dead and final live points. Each iteration replaces a batch by constrained MCMC."""
    live = target.draw_prior(rng, LIVE_POINT_COUNT)
    live_chi2 = target.compute_sampled_chi2(live)
    batch_size = REPLACEMENT_BATCH_SIZE
    log_shrinkages = -np.cumsum(1 / (LIVE_POINT_COUNT - np.arange(batch_size)))
    log_shells = np.log(-np.diff(np.exp(np.r_[0, log_shrinkages])))
    log_volume, log_evidence, scale = 0.0, -np.inf, 1 / np.sqrt(target.dimension)
    batches = []
    while log_volume - live_chi2.min() / 2 > log_evidence + np.log(0.01):
        order = np.argsort(-live_chi2)
        live, live_chi2 = live[order], live_chi2[order]
        log_weights = log_volume + log_shells - live_chi2[:batch_size] / 2
        batches.append((live[:batch_size], live_chi2[:batch_size], log_weights))
        log_evidence = np.logaddexp(log_evidence, np.logaddexp.reduce(log_weights))
        log_volume += log_shrinkages[-1]
        starts = rng.choice(np.arange(batch_size, LIVE_POINT_COUNT), batch_size, replace=False)
        points, chi2, survivors = live[starts], live_chi2[starts], live[batch_size:]
        for _ in range(30 + 6 * target.dimension):
            steps = draw_steps(rng, survivors, batch_size, scale)
            rate = advance_walkers(target, points, chi2, steps, live_chi2[batch_size - 1])
            scale = adapt_scale(scale, rate)
        live, live_chi2 = np.r_[survivors, points], np.r_[live_chi2[batch_size:], chi2]
    order = np.argsort(-live_chi2)
    log_weights = log_volume - np.log(LIVE_POINT_COUNT) - live_chi2[order] / 2
    batches.append((live[order], live_chi2[order], log_weights))
    points, chi2, log_weights = (np.concatenate(arrays) for arrays in zip(*batches, strict=True))
    return Run(points, chi2, np.exp(log_weights - np.logaddexp.reduce(log_weights)))


def run_parallel_walkers(target, rng, pilot, walker_count):
    """Return the final points, χ² and step scale of walkers started from the run `pilot`."""
    starts = rng.choice(len(pilot.chi2), walker_count, p=pilot.weights)
    points, chi2, pool = pilot.points[starts], pilot.chi2[starts], pilot.points[starts]
    scale = 1 / np.sqrt(target.dimension)
    for _ in range(100 + 10 * target.dimension):
        steps = draw_steps(rng, pool, walker_count, scale)
        scale = adapt_scale(scale, advance_metropolis(target, rng, points, chi2, steps))
    return points, chi2, scale


def sample_independent(target, rng, pilot):
    """Return one row per walker, each several autocorrelation lengths from its start."""
    points, chi2, _ = run_parallel_walkers(target, rng, pilot, INDEPENDENT_ROW_COUNT)
    return Run(points, chi2, np.ones(len(chi2)))


def sample_metropolis(target, rng, pilot):
    """Return consecutive sub-chains. `rng` selects burn-in, and repeats as weights or as rows."""
    has_burn_in, has_multiplicities = rng.random(2) < 0.5
    pool, _, scale = run_parallel_walkers(target, rng, pilot, 1_000)
    points = pool[:WALKER_COUNT].copy()
    if has_burn_in:
        points += 0.3 * (target.draw_prior(rng, WALKER_COUNT) - points)
    chi2 = target.compute_sampled_chi2(points)
    step_count = METROPOLIS_THINNING * METROPOLIS_ROW_COUNT // WALKER_COUNT
    all_steps = draw_steps(rng, pool, step_count * WALKER_COUNT, scale)
    history = np.empty((WALKER_COUNT, step_count, target.dimension + 1))
    for index, steps in enumerate(all_steps.reshape(step_count, WALKER_COUNT, -1)):
        advance_metropolis(target, rng, points, chi2, steps)
        history[:, index, :-1], history[:, index, -1] = points, chi2
    rows = history.reshape(-1, target.dimension + 1)
    if has_multiplicities:
        indices = np.flatnonzero(np.r_[True, np.diff(rows, axis=0).any(axis=1)])
        rows, weights = rows[indices], np.diff(indices, append=len(rows)).astype(float)
    else:
        rows, weights = rows[::METROPOLIS_THINNING], np.ones(METROPOLIS_ROW_COUNT)
    return Run(rows[:, :-1], rows[:, -1], weights)


def sample_all(target, rng):
    """Return a run per sampler name. The nested run is the pilot of the other samplers."""
    nested = sample_nested(target, rng)
    return {
        "metropolis": sample_metropolis(target, rng, nested),
        "nested": nested,
        "independent": sample_independent(target, rng, nested),
    }
