"""Each class's share of a dataset, or of the rows in a request."""
