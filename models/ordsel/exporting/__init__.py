"""A model as one file, which a service can import."""
