"""Accuracy on public tables, beside the peers."""
