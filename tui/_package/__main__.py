from posterm.tui.cli.entry_points import posterm

if __name__ == "__main__":
    posterm()
