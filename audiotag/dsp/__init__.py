"""Pure functions on arrays, with time on axis 0. Only NumPy is imported, to keep start-up short."""
