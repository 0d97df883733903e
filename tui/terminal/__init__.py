"""Terminal input and output below the widgets: the driver, queries and encodings."""
