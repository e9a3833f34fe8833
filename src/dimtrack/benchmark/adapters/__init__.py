"""The built-in methods, as the plain functions that method configs name."""
