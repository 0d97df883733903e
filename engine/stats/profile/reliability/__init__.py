"""Estimates of the envelope's error, on which `envelope_check` decides."""
