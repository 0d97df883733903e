"""The built-in themes, one directory each. `posterm.engine.theming` loads them."""
