import numpy as np
import pytest

from posterm.engine.sfh.template_library import TemplateLibrary
from posterm.engine.sfh.templates import read_library


@pytest.fixture(scope="session")
def emiles_library(shared):
    return read_library([shared / "ssp/emiles_solar_54.npz"])


@pytest.fixture(scope="session")
def small_library():
    """A library of four smooth templates of 300 pixels."""
    wavelength, ages = np.linspace(4000, 6990, 300), np.array([0.1, 1, 5, 12])
    x = wavelength[:, None] / 5000
    return TemplateLibrary(
        "small", wavelength, x ** np.log10(ages) + 0.2 * np.sin(x * (9 + ages)), ages
    )
