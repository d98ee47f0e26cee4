"""`python -m audiotag`."""

from audiotag.cli.app import main

main()
