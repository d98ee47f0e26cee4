"""The command line. All printing lives here."""
