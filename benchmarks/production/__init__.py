"""The service under kills, overload and large tables."""
