"""The command-line interface."""

EXIT_INTERRUPTED = 130  # the shell's convention: 128 + SIGINT
CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
