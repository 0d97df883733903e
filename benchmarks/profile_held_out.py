"""The held-out set of the profile benchmark: models that the method was not tuned on."""

import numpy as np
from profile_exact import AREA_DELTA, INTERVAL_DELTAS, Target
from profile_targets import create_box, sum_squares
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from scipy.special import xlogy


def compute_poisson_deviance(counts, expected):
    return 2 * (expected - counts + xlogy(counts, counts) - counts * np.log(expected)).sum(axis=1)


def create_survival():
    """Weibull lifetimes of 30 units, right-censored at time 1.5."""
    lifetimes = 1.2 * np.random.default_rng(101).weibull(1.6, 30)
    has_failed, log_times = lifetimes < 1.5, np.log(np.minimum(lifetimes, 1.5))

    def compute_chi2(points):
        shape, scale = points.T[:, :, None]
        log_hazards = shape * (log_times - np.log(scale))
        log_densities = has_failed * (np.log(shape) + log_hazards - log_times)
        return 2 * (np.exp(log_hazards) - log_densities).sum(axis=1)

    return Target(
        "survival2",
        compute_chi2,
        {"shape": (0.3, 5), "scale": (0.4, 5)},
        variables=("shape", "scale", "median"),
        pairs=(("shape", "scale"),),
        derived={"median": lambda p: p[:, 1] * np.log(2) ** (1 / p[:, 0])},
    )


def create_dose_response():
    """A Hill curve whose upper plateau is barely reached."""
    log_doses = np.repeat(np.linspace(-3, 2.2, 9), 2)

    def compute_model(points):
        baseline, effect, ec50, slope = points.T[:, :, None]
        return baseline + effect / (1 + np.exp(slope * (np.log(ec50) - log_doses)))

    data = compute_model(np.array([[10, 80, 1.5, 1.3]]))
    data += np.random.default_rng(102).normal(scale=4, size=len(log_doses))
    return Target(
        "dose_response4",
        lambda p: sum_squares((compute_model(p) - data) / 4),
        {"baseline": (-15, 35), "effect": (40, 200), "ec50": (0.3, 12), "slope": (0.3, 4)},
        variables=("effect", "ec50", "slope"),
        pairs=(("ec50", "slope"),),
    )


def create_oscillation():
    """Neutrino disappearance and appearance counts, with the two octants of θ23 as modes."""
    energies = np.linspace(0.35, 1.5, 16)
    flux = np.exp(-0.5 * (np.log(energies / 0.65) / 0.45) ** 2)

    def compute_expected(points):
        mixing, splitting, norm, tilt, energy_scale, reactor = points.T[:, :, None]
        oscillation = np.sin(0.374 * splitting / (energies * (1 + energy_scale))) ** 2
        rate = flux * (1 + norm) * (energies / 0.65) ** tilt
        surviving = 400 * rate * (1.03 - 4 * mixing * (1 - mixing) * oscillation)
        appearing = rate * (20 * mixing * reactor * oscillation + 0.3)
        return np.c_[surviving, appearing.sum(axis=1)]

    counts = compute_expected(np.array([[0.61, 2.45, 0, 0, 0, 0.085]]))

    def compute_chi2(points):
        pulls = (points[:, 2:] - [0, 0, 0, 0.085]) / [0.06, 0.05, 0.02, 0.004]
        return compute_poisson_deviance(counts, compute_expected(points)) + sum_squares(pulls)

    return Target(
        "oscillation6",
        compute_chi2,
        {
            "mixing": (0.25, 0.75),
            "splitting": (2, 3),
            "norm": (-0.3, 0.3),
            "tilt": (-0.3, 0.3),
            "energy_scale": (-0.12, 0.12),
            "reactor": (0.06, 0.11),
        },
        variables=("mixing", "splitting", "norm"),
        pairs=(("mixing", "splitting"),),
    )


def create_rotation_curve():
    """A disc and an NFW halo, with constraints on distance, inclination and mass-to-light ratio."""
    radii = np.linspace(1, 25, 22)

    def compute_model(points):
        speed, concentration, mass_to_light, distance, inclination = points.T[:, :, None]
        scaled = radii * distance * concentration / (speed / 0.73)
        enclosed = np.log1p(scaled) - scaled / (1 + scaled)
        total = np.log1p(concentration) - concentration / (1 + concentration)
        halo = speed**2 * concentration * enclosed / (scaled * total)
        disc = 9e4 * mass_to_light * distance * radii**2 / (radii**2 + 9) ** 1.5
        return np.sqrt(halo + disc) * np.sin(np.radians(inclination))

    data = compute_model(np.array([[130, 9, 0.5, 1, 60]]))
    data += np.random.default_rng(103).normal(scale=3, size=len(radii))

    def compute_chi2(points):
        pulls = np.c_[np.log(points[:, 2] / 0.5) / 0.25, (points[:, 3:] - [1, 60]) / [0.08, 3]]
        return sum_squares((compute_model(points) - data) / 3) + sum_squares(pulls)

    return Target(
        "rotation_curve5",
        compute_chi2,
        {
            "speed": (70, 260),
            "concentration": (2, 22),
            "mass_to_light": (0.1, 1.6),
            "distance": (0.6, 1.4),
            "inclination": (45, 75),
        },
        variables=("concentration", "mass_to_light", "halo_mass"),
        pairs=(("speed", "concentration"),),
        derived={"halo_mass": lambda p: (p[:, 0] / 100) ** 3},
    )


def create_orbit():
    """Radial velocities of an eccentric Keplerian orbit, from two instruments."""
    rng = np.random.default_rng(104)
    times = np.sort(rng.uniform(-60, 60, 28))
    is_second_instrument = rng.random(len(times)) < 0.4

    def compute_model(points):
        period, amplitude, eccentricity, periastron, phase, first, second = points.T[:, :, None]
        mean_anomaly = 2 * np.pi * times / period + phase - periastron
        anomaly = mean_anomaly + eccentricity * np.sin(mean_anomaly)
        for _ in range(3):
            residual = anomaly - eccentricity * np.sin(anomaly) - mean_anomaly
            anomaly -= residual / (1 - eccentricity * np.cos(anomaly))
        root = np.sqrt(1 - eccentricity**2)
        cosine, sine = np.cos(anomaly), np.sin(anomaly)
        projection = root * cosine * np.cos(periastron) - sine * np.sin(periastron)
        offsets = np.where(is_second_instrument, second, first)
        return amplitude * root * projection / (1 - eccentricity * cosine) + offsets

    data = compute_model(np.array([[31, 12, 0.3, 1, 0.5, 2, -3]])) + rng.normal(0, 2, len(times))
    return Target(
        "orbit7",
        lambda p: sum_squares((compute_model(p) - data) / 2),
        {
            "period": (29, 33),
            "amplitude": (6, 20),
            "eccentricity": (0, 0.7),
            "periastron": (-1, 3),
            "phase": (-0.3, 1.3),
            "offset1": (-3, 7),
            "offset2": (-8, 2),
        },
        variables=("eccentricity", "periastron", "mass"),
        pairs=(("eccentricity", "amplitude"),),
        declared_bounds=("eccentricity",),
        derived={"mass": lambda p: p[:, 1] * np.cbrt(p[:, 0]) * np.sqrt(1 - p[:, 2] ** 2)},
    )


def create_supernovae():
    """Flat wCDM distances, with standardisation coefficients and four survey calibrations."""
    rng = np.random.default_rng(105)
    log_scales = np.linspace(0, np.log(2.4), 41)  # ln(1 + z)
    midpoints = (log_scales[1:] + log_scales[:-1]) / 2
    stretch, colour = rng.normal(size=(2, 40)) * [[1], [0.1]]
    design = np.r_[[np.ones(40), -stretch, colour], np.repeat(np.eye(4), 10, axis=1)]

    def compute_model(points):
        matter, w = points.T[:2, :, None]
        density = matter * np.exp(3 * midpoints) + (1 - matter) * np.exp(3 * (1 + w) * midpoints)
        comoving = np.cumsum(np.exp(midpoints) / np.sqrt(density), axis=1) * log_scales[1]
        return 5 * np.log10(comoving * np.exp(log_scales[1:])) + points[:, 2:] @ design

    data = compute_model(np.array([[0.3, -1, 0, 0.14, 3.1, 0, 0, 0, 0]])) + rng.normal(0, 0.03, 40)
    return Target(
        "supernovae9",
        lambda p: sum_squares((compute_model(p) - data) / 0.03) + sum_squares(p[:, 5:] / 0.01),
        {
            "omega_m": (0, 0.7),
            "w": (-3, -0.2),
            "magnitude": (-0.2, 0.2),
            "alpha": (0.1, 0.18),
            "beta": (2.6, 3.6),
        }
        | create_box(4, 0.06),
        variables=("omega_m", "w", "q0"),
        pairs=(("omega_m", "w"),),
        declared_bounds=("omega_m",),
        derived={"q0": lambda p: 0.5 + 1.5 * p[:, 1] * (1 - p[:, 0])},
    )


def create_counting():
    """Two non-negative signals over a background with ten log-normal systematics, in 18 bins."""
    rng = np.random.default_rng(106)
    bins = np.arange(18)
    background = 120 * np.exp(-bins / 5)
    signals = np.exp(-0.5 * ((bins - np.array([[9], [13]])) / 2) ** 2) * [[8], [4]]
    responses = 0.05 * np.polynomial.chebyshev.chebvander(bins / 8.5 - 1, 9).T
    counts = rng.poisson(background + np.array([1, 0.3]) @ signals)

    def compute_chi2(points):
        expected = points[:, :2] @ signals + background * np.exp(points[:, 2:] @ responses)
        return compute_poisson_deviance(counts, expected) + sum_squares(points[:, 2:])

    return Target(
        "counting12",
        compute_chi2,
        {"mu1": (0, 6), "mu2": (0, 6)} | create_box(10, 6),
        variables=("mu1", "mu2", "signal_count"),
        pairs=(("mu1", "mu2"),),
        declared_bounds=("mu1", "mu2"),
        derived={"signal_count": lambda p: p[:, :2] @ signals.sum(axis=1)},
    )


def create_logistic_regression():
    """An intercept and 17 correlated covariates, with 80 groups of 5 binary outcomes."""
    rng = np.random.default_rng(107)
    design = np.r_[np.ones((1, 80)), rng.normal(size=(17, 80)) + 0.6 * rng.normal(size=80)]
    successes = rng.binomial(5, 1 / (1 + np.exp(-rng.normal(0, 0.35, 18) @ design)))

    def compute_chi2(points):
        logits = points @ design
        return 2 * (5 * np.log1p(np.exp(logits)) - successes * logits).sum(axis=1)

    return Target(
        "logistic18",
        compute_chi2,
        create_box(18, 2.5),
        variables=("x0", "x1", "odds_ratio"),
        pairs=(("x1", "odds_ratio"),),
        derived={"odds_ratio": lambda p: np.exp(p[:, 2])},
    )


def create_band_powers():
    """The Whittle likelihood of 25 band powers, with a gain, a beam and a noise level."""
    mode_counts = np.repeat(30 + 6 * np.arange(25), 2)
    frequencies = np.linspace(0.02, 1, 50)

    def compute_spectrum(points):
        gain, beam, noise = points.T[25:, :, None]
        response = gain**2 * np.exp(-beam * frequencies**2)
        return np.repeat(points[:, :25], 2, axis=1) * response + noise

    observed = compute_spectrum(np.r_[np.ones(25), 1, 0.5, 0.2][None])
    observed *= np.random.default_rng(108).chisquare(mode_counts) / mode_counts

    def compute_chi2(points):
        ratios = observed / compute_spectrum(points)
        pulls = (points[:, 25:] - [1, 0.5, 0.2]) / [0.015, 0.04, 0.015]
        return (ratios - np.log(ratios) - 1) @ mode_counts + sum_squares(pulls)

    return Target(
        "band_powers28",
        compute_chi2,
        {f"band{index}": (0.15, 3.5) for index in range(25)}
        | {"gain": (0.9, 1.1), "beam": (0.25, 0.75), "noise": (0.1, 0.3)},
        variables=("band0", "band20", "gain"),
        pairs=(("band20", "beam"),),
    )


def create_median_regression():
    """Least absolute deviations. χ² is piecewise linear, so linear programs give its profiles."""
    rng = np.random.default_rng(109)
    design = np.c_[np.ones(25), rng.normal(size=(25, 3)) + 0.5 * rng.normal(size=(25, 1))]
    data = rng.laplace(size=25)
    # The variables are the coefficients, then an upper bound on each absolute residual.
    costs = np.r_[np.zeros(4), np.full(25, 2)]
    matrix, limits = np.block([[design, -np.eye(25)], [-design, -np.eye(25)]]), np.r_[data, -data]

    def find_support_point(direction, chi2_limit):
        objective = -np.r_[direction, np.zeros(len(costs) - len(direction))]
        constraints = np.r_[matrix, [costs]], np.r_[limits, chi2_limit]
        return linprog(objective, *constraints, bounds=(None, None)).x

    def compute_closed_form(target):
        minimum = linprog(costs, matrix, limits, bounds=(None, None)).fun
        intervals = {
            name: [
                [[find_support_point(sign * axis, minimum + delta)[index] for sign in (-1, 1)]]
                for delta in INTERVAL_DELTAS
            ]
            for index, (name, axis) in enumerate(zip(target.variables, np.eye(3), strict=True))
        }
        outline = [
            find_support_point([np.cos(angle), np.sin(angle)], minimum + AREA_DELTA)[:2]
            for angle in np.linspace(0, 2 * np.pi, 180, endpoint=False)
        ]
        areas = [["x0", "x1", ConvexHull(outline).volume]]
        return {"min_chi2": minimum, "intervals": intervals, "areas": areas}

    return Target(
        "median_regression4",
        lambda p: 2 * np.abs(p @ design.T - data).sum(axis=1),
        create_box(4, 4),
        variables=("x0", "x1", "x2"),
        pairs=(("x0", "x1"),),
        is_smooth=False,
        compute_closed_form=compute_closed_form,
    )


HELD_OUT_TARGETS = (
    create_survival(),
    create_dose_response(),
    create_rotation_curve(),
    create_oscillation(),
    create_orbit(),
    create_supernovae(),
    create_counting(),
    create_logistic_regression(),
    create_band_powers(),
    create_median_regression(),
)
