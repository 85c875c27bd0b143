"""Each class's share of a batch of rows without labels."""
