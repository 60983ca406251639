"""One module for each command, with a function or a Typer app called `command`."""
