"""Classifiers for ordered classes."""
