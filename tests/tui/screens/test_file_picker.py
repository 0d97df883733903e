import pytest
from textual.app import App

from posterm.tui.screens.file_picker import FilePickerScreen


class PickerApp(App):
    def __init__(self, directory, read_screen):
        super().__init__()
        self._read_screen = read_screen
        self.picker = FilePickerScreen(directory)
        self.results = []

    def on_mount(self):
        self.push_screen(self.picker, self.results.append)

    async def press_keys(self, pilot, *keys):
        await pilot.press(*keys)
        await pilot.pause()
        while self.picker.task_queue.is_busy and not self.results:
            await pilot.pause(0.01)
        await pilot.pause()
        return self._read_screen(self)


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("[b]a.txt", "runs/b.txt"):
        (tmp_path / name).write_text("0.5 1.0 2.0\n0.5 2.0 3.0\n")
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.4")
    return tmp_path.resolve()


async def test_file_picker_opens_chain_in_subdirectory(directory, read_screen):
    app = PickerApp(directory, read_screen)
    async with app.run_test() as pilot:
        text = await app.press_keys(pilot)
        assert "[b]a.txt" in text
        assert "paper.pdf" not in text
        assert "b.txt" in await app.press_keys(pilot, "down", "down", "enter")
        await app.press_keys(pilot, "enter")
    assert app.results == [directory / "runs/b.txt"]


async def test_file_picker_completes_path_on_tab(directory, read_screen):
    app = PickerApp(directory, read_screen)
    async with app.run_test() as pilot:
        await app.press_keys(pilot, *"ru")
        await app.press_keys(pilot, "tab", "b", "enter")
    assert app.results == [directory / "runs/b.txt"]


async def test_file_picker_reports_missing_directory(directory, read_screen):
    app = PickerApp(directory, read_screen)
    async with app.run_test() as pilot:
        assert "No such file or directory" in await app.press_keys(pilot, *"no/", "enter")
        await app.press_keys(pilot, "escape")
    assert app.results == [None]
