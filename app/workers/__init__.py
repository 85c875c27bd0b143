"""Processes and threads that do heavy work away from the event loop."""
