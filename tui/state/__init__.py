"""The browser's state. It has no threads and no Textual, and only its own methods mutate it."""
