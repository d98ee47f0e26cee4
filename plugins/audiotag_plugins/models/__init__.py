"""Models: encoders and classifiers."""
