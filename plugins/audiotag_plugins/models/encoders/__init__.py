"""Encoders: models that turn the frames of a track into one vector."""
