"""The plugins that ship with audiotag. They register through entry points, as any other does."""
