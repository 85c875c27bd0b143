"""Read-only pages for a browser: the overview, reports on models and jobs, and errors."""
