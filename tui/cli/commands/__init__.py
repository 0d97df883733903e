"""One module per command, listed in `main.COMMANDS`."""
