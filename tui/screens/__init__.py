"""The browser's screens and dialogs, and the table of actions that operate on them."""
