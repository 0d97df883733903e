"""Option declarations and their parsers."""
