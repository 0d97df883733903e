"""The reliability check of importance weights, based on the Pareto shape k̂ of their tail."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.model.chain import Chain, SamplingMethod
from posterm.engine.stats.mcmc.diagnostics import StepIndex
from posterm.engine.stats.pareto import compute_shape_threshold, estimate_pareto_shape
from posterm.engine.util.array_types import FloatArray

# k̂ ignores scale, so it also rejects bounded weights, such as those of a narrow constraint
# inside the samples. A Pareto tail with k = 0.7 has this many independent draws within a
# factor of two of its maximum with probability 2e-5.
_MIN_PLATEAU_SIZE = 25
# Above this k̂ the weights have infinite variance, and k̂ from few draws is too low. Then no
# independent draw may hold more weight than about one tail of a 95% interval.
_FINITE_VARIANCE_SHAPE, _MAX_DRAW_FRACTION = 0.5, 0.02


@dataclass(frozen=True)
class WeightCheck:
    efficiency: float  # Kish's ESS divided by the number of draws
    pareto_shape: float | None  # k̂; None if the tail cannot be fitted
    max_pareto_shape: float
    max_draw_fraction: float  # of the weight, in one independent draw
    is_bounded: bool  # many independent draws have nearly the largest weight

    @property
    def has_light_tail(self) -> bool:
        if self.pareto_shape is None or self.pareto_shape > self.max_pareto_shape:
            return False
        return (
            self.pareto_shape <= _FINITE_VARIANCE_SHAPE
            or self.max_draw_fraction <= _MAX_DRAW_FRACTION
        )

    @property
    def passed(self) -> bool:
        return self.is_bounded or self.has_light_tail


def check_weights(chain: Chain, weights: FloatArray) -> WeightCheck:
    """Check `weights`, one per row of `chain`, as importance weights of its draws."""
    draw_weights, relative_efficiency = _extract_draw_weights(chain, weights)
    draw_weights = draw_weights / draw_weights.max()
    return WeightCheck(
        efficiency=float(draw_weights.mean() ** 2 / np.square(draw_weights).mean()),
        pareto_shape=estimate_pareto_shape(draw_weights, relative_efficiency),
        max_pareto_shape=compute_shape_threshold(len(draw_weights)),
        max_draw_fraction=min(1 / (float(draw_weights.sum()) * relative_efficiency), 1.0),
        is_bounded=bool(
            np.count_nonzero(draw_weights >= 0.5) * relative_efficiency >= _MIN_PLATEAU_SIZE
            or draw_weights.min() >= 0.5
        ),
    )


def is_markov_chain(chain: Chain) -> bool:
    return chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE)


def _extract_draw_weights(chain: Chain, weights: FloatArray) -> tuple[FloatArray, float]:
    """Return the weight of each draw or Markov step, and the effective sample size per draw."""
    assert chain.weights is not None
    if is_markov_chain(chain):
        all_rows = slice(0, chain.row_count - chain.minimiser_row_count)
        retained_slices = [subchain.retained_rows for subchain in chain.subchains] or [all_rows]
        steps = StepIndex(
            retained_slices, chain.repeats, ensemble=chain.sampling is SamplingMethod.ENSEMBLE
        )
        series = steps.take_values(weights)
        if chain.repeats is not None:
            series = series / steps.take_values(chain.repeats)
        if series.any():
            effective_size = steps.compute_ess((series / series.max()).astype(np.float32))
            return series[steps.take_values(chain.weights) > 0], min(
                effective_size / steps.size, 1.0
            )
    return weights[chain.weights > 0], 1.0
