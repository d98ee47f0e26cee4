"""`tag`: from files to labels, and from labels into the files."""
