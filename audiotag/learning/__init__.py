"""Training, evaluation and the tagger file. Import its modules by name: `tag` needs only the light ones."""
