"""Makes sounds from recipes: weather and places, tones and tunes, footsteps and blows.

It is pure arithmetic, and takes too long for a frame. A loop is filtered in the frequency domain,
and whatever runs past its end wraps round to its start, so it has no seam.
"""

import numpy as np
from numpy.typing import NDArray

from worldbridge.scene_sync.components.recipe import Recipe
from worldbridge.xr.audio.synthesis.hits import HITS
from worldbridge.xr.audio.synthesis.nature import NATURE
from worldbridge.xr.audio.synthesis.tones import TONES

_GENERATORS = NATURE | TONES | HITS
_CEILING = 0.95
_CROSSFEED = np.array([[0.95, 0.31], [0.31, 0.95]])


def synthesise(recipe: Recipe, *, wide: bool = False) -> NDArray[np.float32]:
    """Returns mono samples at `pcm.RATE`, between -1 and 1.

    With `wide`, weather and places have two channels, so that they lie all round the listener.
    """
    random = np.random.default_rng([abs(recipe.seed), *recipe.kind.encode()])
    samples = _GENERATORS[recipe.kind](recipe, random)
    if wide and recipe.kind in NATURE:
        samples = np.column_stack([samples, np.roll(samples, len(samples) * 2 // 5)]) @ _CROSSFEED
    return (_CEILING * np.tanh(samples / _CEILING)).astype(np.float32)
