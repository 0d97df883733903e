"""The development set of the profile benchmark: the targets that the method was tuned on."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from profile_exact import AREA_DELTA, INTERVAL_DELTAS, Target
from scipy.spatial import ConvexHull


def create_box(dimension, half_width=8.0, **overrides):
    return {f"x{index}": (-half_width, half_width) for index in range(dimension)} | overrides


def create_mixing(dimension, seed):
    """Return the Cholesky factor of a random correlation matrix."""
    factors = np.random.default_rng(seed).normal(size=(dimension, dimension // 3 + 1))
    covariance = factors @ factors.T + 0.15 * dimension * np.eye(dimension)
    deviations = np.sqrt(np.diag(covariance))
    return np.linalg.cholesky(covariance / np.outer(deviations, deviations))


def sum_squares(residuals):
    return np.einsum("ij,ij->i", residuals, residuals)


def create_quadratic(dimension, seed):
    """Return the χ² of a correlated Gaussian with zero means and unit variances."""
    whitening = np.linalg.inv(create_mixing(dimension, seed)).T
    return lambda points: sum_squares(points @ whitening)


def create_gaussian_2d():
    return Target(
        "gaussian2",
        lambda p: 12.5 + p[:, 0] ** 2 + ((p[:, 1] - 0.9 * p[:, 0]) / 0.4) ** 2,
        create_box(2),
        variables=("x0", "x1", "growth"),
        pairs=(("x0", "x1"),),
        derived={"growth": lambda p: np.exp(0.5 * p[:, 0])},
    )


def create_gaussian(dimension):
    compute_quadratic = create_quadratic(dimension, dimension)
    return Target(
        f"gaussian{dimension}",
        lambda p: 100 + compute_quadratic(p),
        create_box(dimension, 6),
        variables=("x0", "x3", "total"),
        pairs=(("x0", "x3"),),
        derived={"total": lambda p: p[:, 1] + p[:, 2] + p[:, 3]},
    )


def create_banana(dimension):
    compute_quadratic = create_quadratic(dimension, 1)

    def compute_chi2(points):
        straightened = points.copy()
        straightened[:, 1] = (points[:, 1] - 0.6 * points[:, 0] ** 2) / 0.6
        return compute_quadratic(straightened)

    return Target(
        f"banana{dimension}",
        compute_chi2,
        create_box(dimension, 6, x1=(-5, 20)),
        variables=("x0", "x1", "total"),
        pairs=(("x0", "x1"),),
        derived={"total": lambda p: p[:, 1] + p[:, 2]},
    )


def create_rotated_banana():
    rotation = np.linalg.qr(np.random.default_rng(2).normal(size=(12, 12)))[0]
    deviations = np.r_[1.5, 0.5, np.linspace(0.3, 1, 10)]

    def compute_chi2(points):
        rotated = points @ rotation
        rotated[:, 1] -= 0.3 * rotated[:, 0] ** 2
        return sum_squares(rotated / deviations)

    return Target(
        "rotated_banana12", compute_chi2, create_box(12, 12), ("x0", "x1", "x2"), (("x0", "x1"),)
    )


def create_bounded():
    """The optimum is on the bound of x0, and 0.6σ from the bound of x1."""
    compute_quadratic = create_quadratic(10, 3)
    return Target(
        "bounded10",
        compute_quadratic,
        create_box(10, x0=(0.7, 8), x1=(-8, 0.6 + 0.7 * create_mixing(10, 3)[1, 0])),
        variables=("x0", "x1", "x2"),
        pairs=(("x0", "x1"), ("x2", "x3")),
        declared_bounds=("x0", "x1"),
    )


def create_oblique_boundary():
    """The undeclared prior w0 + wa < 0 is 0.5σ from the optimum."""
    compute_quadratic = create_quadratic(8, 4)

    def compute_chi2(points):
        standardised = points.copy()
        standardised[:, 0] = (points[:, 0] + 0.8) / 0.2
        standardised[:, 1] = (points[:, 1] - 0.55 + 2.5 * (points[:, 0] + 0.8)) / 0.4
        return compute_quadratic(standardised)

    return Target(
        "oblique8",
        compute_chi2,
        {"w0": (-3, 1), "wa": (-5, 5)} | create_box(6),
        variables=("w0", "wa", "x0"),
        pairs=(("w0", "wa"),),
        compute_margin=lambda p: -p[:, 0] - p[:, 1],
    )


def create_bimodal():
    """The second mode is 0.5 higher in χ², and has another covariance."""
    compute_first, compute_second = create_quadratic(8, 5), create_quadratic(8, 6)
    centre = np.r_[4.5, 1.0, -2.0, np.zeros(5)]

    def compute_chi2(points):
        first, second = compute_first(points + centre), compute_second((points - centre) / 0.9)
        return -2 * np.logaddexp(-first / 2, -(second + 0.5) / 2)

    return Target(
        "bimodal8",
        compute_chi2,
        create_box(8, 10),
        variables=("x0", "x1", "x3"),
        pairs=(("x0", "x1"),),
        starts=(centre, -centre),
    )


def create_funnel():
    """The prior volume moves the posterior of x0 1.6σ from its best fit."""

    def compute_chi2(points):
        return points[:, 0] ** 2 + sum_squares(points[:, 1:]) * np.exp(-0.35 * points[:, 0])

    return Target(
        "funnel10",
        compute_chi2,
        create_box(10, 14, x0=(-6, 8)),
        variables=("x0", "x1", "width"),
        pairs=(("x0", "x1"),),
        derived={"width": lambda p: np.exp(0.175 * p[:, 0])},
    )


def create_weak_signal():
    """A 2σ line on a cubic background. At amplitude 0 its centre and width are unconstrained."""
    grid = np.linspace(-1, 1, 40)
    background = np.polynomial.legendre.legvander(grid, 3).T

    def compute_model(points):
        amplitude, centre, width = points.T[:3, :, None]
        return (
            amplitude * np.exp(-0.5 * ((grid - centre) / width) ** 2) + points[:, 3:] @ background
        )

    data = compute_model(np.array([[1.2, 0.05, 0.14, 0, 0, 0, 0]]))
    return Target(
        "weak_signal7",
        lambda p: sum_squares(compute_model(p) - data),
        {"amplitude": (0, 6), "centre": (-0.3, 0.3), "width": (0.08, 0.25)} | create_box(4, 3),
        variables=("amplitude", "centre", "x0"),
        pairs=(("amplitude", "x0"),),
        declared_bounds=("amplitude", "centre", "width"),
    )


def create_hidden(dimension, hidden_count):
    hidden = tuple(f"x{index}" for index in range(dimension - hidden_count, dimension))
    return replace(
        create_gaussian(dimension), name=f"hidden{dimension}", hidden=hidden, is_smooth=False
    )


def create_cusp():
    """A Laplace likelihood, whose level sets are cross-polytopes."""
    mixing = create_mixing(6, 7)
    whitening = np.linalg.inv(mixing).T

    def compute_closed_form(target):
        vertices = np.r_[mixing.T, -mixing.T] / 2  # at Δχ² = 1
        limits = dict(zip(target.box, vertices.max(axis=0).tolist(), strict=True))
        return {
            "min_chi2": 0.0,
            "intervals": {
                name: [[[-delta * limits[name], delta * limits[name]]] for delta in INTERVAL_DELTAS]
                for name in target.variables
            },
            "areas": [["x0", "x1", ConvexHull(AREA_DELTA * vertices[:, :2]).volume]],
        }

    return Target(
        "cusp6",
        lambda p: 2 * np.abs(p @ whitening).sum(axis=1),
        create_box(6, 14),
        variables=("x0", "x1", "x5"),
        pairs=(("x0", "x1"),),
        is_smooth=False,
        compute_closed_form=compute_closed_form,
    )


def create_noisy(dimension, deviation):
    """Numerical noise in χ²: deterministic, and uncorrelated between distinct points."""
    frequencies = np.random.default_rng(8).normal(scale=1e5, size=(dimension, 4))
    return replace(
        create_banana(dimension),
        name=f"noisy{dimension}",
        is_smooth=False,
        compute_noise=lambda p: deviation / np.sqrt(2) * np.sin(p @ frequencies).sum(axis=1),
    )


def create_heavy_tails():
    """A multivariate Student's t with 5 degrees of freedom."""
    compute_quadratic = create_quadratic(8, 9)
    return Target(
        "student8",
        lambda p: 13 * np.log1p(compute_quadratic(p) / 5),
        create_box(8, 25),
        variables=("x0", "x1", "total"),
        pairs=(("x0", "total"),),
        derived={"total": lambda p: p[:, 1] + p[:, 2]},
    )


def create_decay_regression():
    """Two exponential decays and a constant, fitted to 50 noisy points."""
    times = np.linspace(0, 3.5, 50) ** 2

    def compute_model(points):
        fast, fast_rate, slow, slow_rate, offset = points.T[:, :, None]
        return fast * np.exp(-fast_rate * times) + slow * np.exp(-slow_rate * times) + offset

    data = compute_model(np.array([[5, 2, 3, 0.3, 1]]))
    data += np.random.default_rng(10).normal(scale=0.06, size=50)
    return Target(
        "decays5",
        lambda p: sum_squares((compute_model(p) - data) / 0.06),
        {
            "fast": (1, 9),
            "fast_rate": (1, 4),
            "slow": (0.5, 7),
            "slow_rate": (0.02, 0.9),
            "offset": (-1, 2),
        },
        variables=("fast_rate", "slow", "ratio"),
        pairs=(("slow_rate", "offset"), ("fast_rate", "ratio")),
        derived={"ratio": lambda p: p[:, 0] / p[:, 2]},
    )


def create_product():
    """The data constrain x0 x1 to 5%, and each factor only weakly."""
    compute_quadratic = create_quadratic(6, 11)

    def compute_chi2(points):
        standardised = points.copy()
        standardised[:, 0] = np.log(points[:, 0] / 2) / 0.25
        standardised[:, 1] = (points[:, 0] * points[:, 1] - 3) / 0.15
        return compute_quadratic(standardised)

    return Target(
        "product6",
        compute_chi2,
        create_box(6, x0=(0.4, 8), x1=(0.2, 7)),
        variables=("x0", "x1", "product"),
        pairs=(("x0", "x1"), ("x0", "product")),
        derived={"product": lambda p: p[:, 0] * p[:, 1]},
    )


def create_log_normal():
    """Skewed in each of 20 correlated parameters."""
    compute_quadratic = create_quadratic(20, 12)
    return Target(
        "log_normal20",
        lambda p: compute_quadratic(np.log(p) / 0.15),
        {f"x{index}": (0.3, 3.5) for index in range(20)},
        variables=("x0", "x7", "ratio"),
        pairs=(("x0", "x7"),),
        derived={"ratio": lambda p: p[:, 1] / p[:, 2]},
    )


def compute_sigma8(points):
    amplitude, tilt, hubble, baryons, matter = points.T[:5]
    return (
        0.81
        * (amplitude / 2.1) ** 0.5
        * (matter / 0.31) ** 0.7
        * (hubble / 68) ** 1.05
        * (tilt / 0.965) ** 0.35
        * np.exp(-1.7 * (baryons / matter - 0.157))
    )


def create_cosmic_shear():
    """Imitates DES Y1 shear: S/N 25 constrains S8, and most other parameters fill their priors."""
    first, second = np.array(list(combinations_with_replacement(range(4), 2))).T
    redshifts = np.array([0.38, 0.51, 0.74, 0.96])
    shift_deviations, calibration_deviation = np.array([0.016, 0.013, 0.011, 0.022]), 0.023
    log_angles = np.linspace(-1.2, 1.2, 6)
    overlaps = np.exp(-0.5 * ((redshifts[first] - redshifts[second]) / 0.17) ** 2)

    def compute_model(points):
        _, tilt, hubble, baryons, matter, alignment, evolution = points.T[:7, :, None]
        sigma8, density = compute_sigma8(points)[:, None] / 0.8, matter / 0.3
        shifted, calibrations = redshifts + points[:, 7:11], 1 + points[:, 11:15]
        lensing = shifted**0.85 * density ** (0.66 - 0.1 * shifted) * sigma8**1.25
        intrinsic = 0.06 * alignment * ((1 + shifted) / 1.62) ** evolution * density**0.6 * sigma8
        gg = lensing[:, first] * lensing[:, second]
        gi = -intrinsic[:, first] * lensing[:, second] * (1.3 - overlaps)
        ii = intrinsic[:, first] * intrinsic[:, second] * overlaps
        amplitudes = gg[:, :, None] + (gi + ii)[:, :, None] * np.exp(-0.7 * log_angles)
        amplitudes *= (calibrations[:, first] * calibrations[:, second])[:, :, None]
        shape = np.log(matter * hubble / 20.4) - 1.3 * (baryons / matter - 0.16)
        slope = -0.12 * shape - 0.4 * (tilt - 0.965) - 0.1 * np.log(sigma8)
        spectrum = np.exp(slope * log_angles)
        return (amplitudes * spectrum[:, None]).reshape(len(points), 60)

    fiducial = compute_model(np.r_[2.3, 0.97, 69, 0.048, 0.28, 1, 0, np.zeros(8)][None])
    deviation = np.linalg.norm(fiducial) / 25
    data = fiducial + np.random.default_rng(13).normal(scale=deviation, size=60)

    def compute_chi2(points):
        return (
            sum_squares((compute_model(points) - data) / deviation)
            + sum_squares(points[:, 7:11] / shift_deviations)
            + sum_squares(points[:, 11:15] / calibration_deviation)
        )

    flat_priors = {
        "As": (0.5, 5),
        "ns": (0.87, 1.07),
        "H0": (55, 91),
        "omega_b": (0.03, 0.07),
        "omega_m": (0.1, 0.9),
        "A_IA": (-5, 5),
        "alpha_IA": (-5, 5),
    }
    return Target(
        "shear15",
        compute_chi2,
        flat_priors
        | {f"dz{index}": (-0.12, 0.12) for index in range(4)}
        | {f"m{index}": (-0.14, 0.14) for index in range(4)},
        variables=("S8", "omega_m", "A_IA"),
        pairs=(("omega_m", "S8"), ("omega_m", "sigma8")),
        declared_bounds=tuple(flat_priors),
        derived={
            "sigma8": compute_sigma8,
            "S8": lambda p: compute_sigma8(p) * np.sqrt(p[:, 4] / 0.3),
        },
    )


DEVELOPMENT_TARGETS = (
    create_gaussian_2d(),
    create_gaussian(30),
    create_banana(3),
    create_banana(10),
    create_rotated_banana(),
    create_bounded(),
    create_oblique_boundary(),
    create_bimodal(),
    create_funnel(),
    create_weak_signal(),
    create_heavy_tails(),
    create_decay_regression(),
    create_product(),
    create_log_normal(),
    create_cosmic_shear(),
    create_hidden(5, 1),
    create_hidden(14, 6),
    create_cusp(),
    create_noisy(9, 0.15),
)
