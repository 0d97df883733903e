"""Selection of the method for each profile likelihood, and its inputs."""
