"""Infrastructure that has no statistical or plotting logic."""
