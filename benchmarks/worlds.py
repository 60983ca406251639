"""A visitor arrives in each world, looks round and walks, at a headset's size and default settings.

The render scale is held at 1. Each world has a fresh process and an empty asset cache. The address
`smoke` is 2,000 emitters of 100,000 particles each, around the eyes.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import typer

from frames.timing import eye_size
from worldbridge.commands.options import open_options


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("addresses", nargs="+", metavar="ADDRESS")
    parser.add_argument("--map-url", action="append", default=[], metavar="PREFIX=FOLDER")
    parser.add_argument("--offline", action="store_true")
    parser.add_argument("--eye", type=eye_size, default=(2064, 2208), metavar="WxH")
    parser.add_argument("--seconds", type=float, default=10.0, help="how long to walk")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="save the slowest views")
    parser.add_argument("--json", action="store_true")
    options, results = parser.parse_args(), {}
    if not options.seconds > 0:
        parser.error("--seconds must be more than 0")
    try:
        options.opening = open_options(options.map_url, options.offline)
        if options.pictures:
            options.pictures.mkdir(parents=True, exist_ok=True)
    except (typer.BadParameter, OSError) as error:
        parser.error(str(error))
    for address in options.addresses:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[address] = found = pool.submit(_visit, address, options).result()
        if not options.json:
            print(address)
            for part, figures in found.items():
                line = ", ".join(f"{key} {value:g}" for key, value in figures.items())
                print(f"  {part}: {line}", flush=True)
    if options.json:
        print(json.dumps(results))


def _visit(address, options):
    from visit.tour import tour

    return {
        part: {key: round(float(value), 2) for key, value in figures.items()}
        for part, figures in tour(address, options).items()
    }


if __name__ == "__main__":
    main()
