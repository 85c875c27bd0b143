"""The Ordsel service."""
