"""Render a Scene to terminal cells. This package does not depend on Textual."""

from posterm.tui.canvas.hit_test import HitResult, RenderedScene
from posterm.tui.canvas.painter import paint_scene
from posterm.tui.canvas.render_settings import RenderSettings
from posterm.tui.canvas.sparkline import render_sparkline

__all__ = ["HitResult", "RenderSettings", "RenderedScene", "paint_scene", "render_sparkline"]
