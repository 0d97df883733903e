"""HDF5 access that is safe while a sampler writes the file."""
