import pytest


@pytest.fixture
def render_screen():
    """Return a function that gives the lines of an app's screen, as Strips."""
    # Textual's only public capture is an SVG.
    return lambda app: app.screen._compositor.render_strips()


@pytest.fixture
def read_screen(render_screen):
    """Return a function that gives the text of an app's screen."""
    return lambda app: "\n".join(strip.text.rstrip() for strip in render_screen(app))
