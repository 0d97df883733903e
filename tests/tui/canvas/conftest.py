import numpy as np
import pytest

from posterm.engine.theming import load_theme
from posterm.tui.canvas import RenderSettings


@pytest.fixture(scope="session")
def render_settings():
    return RenderSettings(load_theme("journal"))


@pytest.fixture(scope="session")
def make_circle():
    def make_closed_path(radius, x=0.0, y=0.0):
        angles = np.linspace(0, 2 * np.pi, 200)
        return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])

    return make_closed_path
