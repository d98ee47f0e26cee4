"""An example audiotag plugin."""
