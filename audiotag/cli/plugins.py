"""`audiotag plugins`."""

from audiotag.cli import output
from audiotag.cli.common import Format, FormatOption
from audiotag.errors import AudiotagError, log


def command(format: FormatOption = Format.TABLE) -> None:
    """List the installed features, models and datasets, with their options."""
    from audiotag import options, registry

    installed = registry.installed()
    packages = {id(entry.spec): entry.package for entry in installed.entries}
    records = []
    for kind in ("feature", "model", "dataset"):
        for spec in installed.specs(kind).values():
            try:
                defaults = options.defaults(registry.load_target(spec))
            except AudiotagError as error:
                log.warning(error)
                continue
            shown = " ".join(f"{key}={value}" for key, value in defaults.items())
            records.append(
                {
                    "name": spec.name,
                    "kind": kind,
                    "role": getattr(spec, "role", None),
                    "package": packages[id(spec)],
                    "options": defaults if format is Format.JSON else shown,
                    "description": spec.description,
                }
            )
    output.print_records(records, format)
