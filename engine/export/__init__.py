"""Export of scenes to files, and recipes."""
