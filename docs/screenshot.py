"""Draw the README's screenshot of the browser, from the real program in a pseudo-terminal."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pyte
from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "benchmarks"))
from pseudo_terminal import PseudoTerminal  # noqa: E402

SIZE, KEYS = (132, 38), "xj"
# At this font size, block and box-drawing characters fill the cell exactly.
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT = 20, 12, 23
FONTS = Path(get_data_path()) / "fonts" / "ttf"
FOREGROUND, BACKGROUND = "#dcdfe4", "#16181d"
PALETTE = {"cyan": "#56b6c2", "brown": "#e5c07b", "green": "#98c379", "brightblack": "#5c6370"}


def resolve_colour(name: str, default: str) -> str:
    """pyte gives a palette colour's name, and any other's hex digits."""
    return default if name == "default" else PALETTE.get(name, f"#{name}")


def render_screen(screen: pyte.Screen) -> Image.Image:
    monospace_charmap = FT2Font(str(FONTS / "DejaVuSansMono.ttf")).get_charmap()
    regular, bold, fallback = (
        ImageFont.truetype(FONTS / f"DejaVuSans{style}.ttf", FONT_SIZE)
        for style in ("Mono", "Mono-Bold", "")
    )
    image = Image.new("RGB", (screen.columns * CELL_WIDTH, screen.lines * CELL_HEIGHT))
    for row in range(screen.lines):
        for column in range(screen.columns):
            char = screen.buffer[row][column]
            foreground, background = (
                resolve_colour(char.fg, FOREGROUND),
                resolve_colour(char.bg, BACKGROUND),
            )
            if char.reverse:
                foreground, background = background, foreground
            cell = Image.new("RGB", (CELL_WIDTH, CELL_HEIGHT), background)
            font = (
                (bold if char.bold else regular)
                if ord(char.data[0]) in monospace_charmap
                else fallback
            )
            ImageDraw.Draw(cell).text((CELL_WIDTH / 2, -0.5), char.data, foreground, font, "ma")
            image.paste(cell, (column * CELL_WIDTH, row * CELL_HEIGHT))
    return image


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as config_directory:
        command = [sys.executable, "-m", "posterm", "demo"]
        terminal = PseudoTerminal(command, SIZE, environment={"POSTERM_CONFIG": config_directory})
        with closing(terminal):
            terminal.wait_until(lambda: "Variables" in terminal.text)
            terminal.send_keys(KEYS)
            terminal.wait_until_idle(5)
            terminal.wait_until(lambda: "drawing…" not in terminal.text)
            render_screen(terminal.screen).save(DOCS / "pictures" / "browser.png", optimize=True)
