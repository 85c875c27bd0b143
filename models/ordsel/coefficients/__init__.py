"""A linear threshold model as a table: coefficients, their uncertainty, and Brant's test."""
