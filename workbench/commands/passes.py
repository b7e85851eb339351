"""`irwb passes`."""

import click

from passes import catalog


@click.command("passes")
@click.argument("search", required=False)
@click.option("--all", "everything", is_flag=True, help="List MLIR's and IREE's passes too.")
def command(search: str | None, everything: bool) -> None:
    """List the passes, or search all of them by name and summary."""
    entries = catalog.ours() + (catalog.native() if everything or search else [])
    word = (search or "").lower()
    found = [entry for entry in entries if word in f"{entry.name} {entry.summary}".lower()]
    for entry in found:
        click.echo(f"{entry.name:<20} {entry.summary}")
        for option, about in entry.options.items():
            click.echo(
                f"    {{{option}={about}}}"
                if entry.provider == "irwb"
                else f"    {{{option}=…}} {about}"
            )
    if not found:
        click.echo(f"no pass matches {search!r}", err=True)
    elif not (everything or search):
        click.echo(
            "MLIR's and IREE's passes work too: irwb passes --all, or irwb passes WORD", err=True
        )
