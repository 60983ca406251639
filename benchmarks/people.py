"""What other people cost: their avatars in a frame, moving sounds, and the delay of a voice.

The avatars need only OpenGL. The other parts start a private sound server, and the voice needs the
XR rig's private network too.
"""

import argparse
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from frames.timing import eye_size


def avatars(options):
    from people_parts.avatars import measure

    return measure(options.people, options.eye, options.seconds, options.picture)


def sounds(options):
    from people_parts.sounds import measure

    frames, mixing = measure(options.seconds)
    return {"core_share": frames + mixing, "in_frames": frames, "in_audio_process": mixing}


def voice(_):
    from people_parts.voice import measure

    return dict(measure())


PARTS = {part.__name__: part for part in (avatars, sounds, voice)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--eye", type=eye_size, default=(516, 552), metavar="WxH")
    parser.add_argument("--seconds", type=float, default=8.0, help="how long to time each case")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="save a frame of the crowd")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if "voice" in options.parts:
        sys.path.insert(0, str(Path(__file__).parents[1]))
        from tests.support.daemon import enter_rig

        enter_rig()
    results = {}
    for name in options.parts:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = found = rounded(pool.submit(PARTS[name], options).result())
        if not options.json:
            print(name, *(f"  {key}: {value}" for key, value in found.items()), sep="\n")
    if options.json:
        print(json.dumps(results))


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(inner) for key, inner in value.items()}
    return round(float(value), 3) if isinstance(value, float) else value


if __name__ == "__main__":
    main()
