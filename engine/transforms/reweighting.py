"""Importance sampling with an additional χ² term."""

import math
from dataclasses import replace

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.formatting.numbers import format_fraction
from posterm.engine.model.chain import Chain, Evidence, SamplingMethod
from posterm.engine.transforms.expression import evaluate_expression
from posterm.engine.transforms.importance import WeightCheck, check_weights, is_markov_chain
from posterm.engine.util.array_types import FloatArray


def reweight_chain(chain: Chain, expression: str) -> Chain:
    """Multiply the likelihood by exp(−χ²/2), where χ² is the value of `expression`."""
    extra_chi2 = evaluate_expression(chain, expression)
    is_undefined = ~(extra_chi2 > -np.inf)
    extra_chi2[is_undefined] = np.inf
    result = replace(
        chain,
        chi2=_add_chi2(chain.chi2, extra_chi2),
        minus2_log_posterior=_add_chi2(chain.minus2_log_posterior, extra_chi2),
    )
    if chain.weights is None:
        if result.min_chi2 is None:
            raise PostermError(
                f"adding {expression!r} makes χ² infinite in every row of {chain.name}"
            )
        result = result.with_notes(f"Added {expression} to χ².")
    else:
        result = _multiply_weights(result, chain.weights, extra_chi2, expression)
    is_dropped = is_undefined if chain.cut_mask is None else is_undefined & ~chain.cut_mask
    if dropped_count := int(is_dropped.sum()):
        note = f"{expression} is undefined in {dropped_count:,} rows, which are left out."
        return result.with_notes(note)
    return result


def _multiply_weights(
    chain: Chain, weights: FloatArray, extra_chi2: FloatArray, expression: str
) -> Chain:
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights) - extra_chi2 / 2
    if (max_log_weight := float(log_weights.max())) == -np.inf:
        raise PostermError(
            f"{expression!r} is finite in no row of {chain.name} that has non-zero weight"
        )
    new_weights = np.exp(log_weights - max_log_weight)
    check = check_weights(chain, new_weights)
    if not check.passed:
        return _withhold_posterior(chain, check, expression)
    weight_sum = float(new_weights.sum())
    evidence = chain.evidence
    if evidence:
        # Z is multiplied by the posterior mean of the new factor, which adds a sampling error.
        sampling_error = math.sqrt(np.square(new_weights / weight_sum - weights).sum())
        error = None if evidence.error is None else math.hypot(evidence.error, sampling_error)
        evidence = Evidence(evidence.log_z + max_log_weight + math.log(weight_sum), error)
    result = replace(chain, raw_weights=new_weights, original_weights=weights, evidence=evidence)
    if is_markov_chain(chain):  # Kish's ESS ignores autocorrelation, so only its ratio is reported
        ess_text = f"the weights' efficiency is {format_fraction(check.efficiency)}"
    else:
        counts = f"{result.effective_samples:,.0f} of {chain.effective_samples:,.0f}"
        ess_text = f"{counts} effective samples are left"
    diagnostic = _format_pareto_shape(check) if check.has_light_tail else "bounded weights"
    return result.with_notes(f"Reweighted by {expression}: {ess_text} ({diagnostic}).")


def _withhold_posterior(chain: Chain, check: WeightCheck, expression: str) -> Chain:
    if check.pareto_shape is None:
        cause = "too few samples carry the weight"
    elif check.pareto_shape > check.max_pareto_shape:
        cause = f"{_format_pareto_shape(check)} > {check.max_pareto_shape:.2f}"
    else:
        fraction = format_fraction(check.max_draw_fraction)
        cause = (
            f"{_format_pareto_shape(check)}, with {fraction} of the weight in one independent draw"
        )
    reason = f"reweighting by {expression} is unreliable ({cause})"
    result = replace(chain, raw_weights=None, evidence=None, withheld_reason=reason)
    subject = "posterior is"
    # Only a nested run also samples outside its posterior, where the new best fit may lie.
    if chain.sampling is not SamplingMethod.NESTED and chain.best_row is not None:
        result = replace(result, chi2=None, minus2_log_posterior=None)
        subject = "posterior and the best fit are"
    return result.with_notes(f"The {subject} withheld: {reason}. Sample again with this term.")


def _format_pareto_shape(check: WeightCheck) -> str:
    return f"Pareto k̂ = {check.pareto_shape:z.2f}".replace("-", "−")


def _add_chi2(scores: FloatArray | None, extra_chi2: FloatArray) -> FloatArray | None:
    with np.errstate(over="ignore"):
        return None if scores is None else scores + extra_chi2
