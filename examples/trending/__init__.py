"""Shows a cache stampede on a real database, and three ways to stop it."""
