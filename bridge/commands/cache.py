"""`worldbridge cache`"""

from typing import Annotated

import typer

from worldbridge.cache.disk.store import Store
from worldbridge.commands.options import Json
from worldbridge.settings import load_settings
from worldbridge.system.terminal import print_json, print_table

command = typer.Typer()


@command.callback(invoke_without_command=True)
def _default(context: typer.Context, json: Json = False) -> None:
    """Show or prune the asset cache. It is safe to prune while Worldbridge runs."""
    if context.invoked_subcommand is None:
        show(json)


@command.command()
def show(json: Json = False) -> None:
    """Show where the cache is, and how full."""
    _report(_store(), json)


@command.command()
def prune(
    megabytes: Annotated[
        int | None, typer.Option(min=0, help="How much may stay. By default, cache.megabytes.")
    ] = None,
    json: Json = False,
) -> None:
    """Remove what was used longest ago."""
    store = _store()
    _report(store, json, store.prune(store.capacity if megabytes is None else megabytes << 20))


@command.command()
def clear(json: Json = False) -> None:
    """Remove everything."""
    store = _store()
    _report(store, json, store.clear())


def _store() -> Store:
    return Store(load_settings().cache.megabytes)


def _report(store: Store, json: bool, freed: int | None = None) -> None:
    usage = store.usage()
    total = sum(size for _, size in usage.values())
    if json:
        report: dict[str, object] = {"path": str(store.root), "bytes": total}
        report["limit"] = store.capacity
        for name, (files, size) in usage.items():
            report[name] = {"files": files, "bytes": size}
        print_json(report if freed is None else report | {"freed": freed})
        return
    rows = [("Folder", str(store.root)), ("Size", f"{_mb(total)} of {_mb(store.capacity)}")]
    rows += [
        (f"  {name}", f"{_mb(size)}, {files:,} files") for name, (files, size) in usage.items()
    ]
    print_table(rows if freed is None else [*rows, ("Freed", _mb(freed))])


def _mb(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MB"
