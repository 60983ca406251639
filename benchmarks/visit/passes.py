"""The GPU's time for each pass, from timestamps before and after the calls that draw it."""

import ctypes
from collections import Counter
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest import mock

from OpenGL import GL

from worldbridge.xr.render.gl.objects import create, delete

_PASSES = {
    "cull": ["passes.culling:Culling.run"],
    "shadows": ["passes.shadows:Shadows.draw"],
    "bloom": ["pipeline:Pipeline._make_bloom"],
    "clear": ["passes.screen:Screen.clear", "passes.screen:Screen.clear_depth"],
    "depth": ["pipeline:draw_depth"],
    "solids": ["pipeline:draw_solids"],
    "sky": ["passes.screen:Screen.draw_sky", "passes.screen:Screen.draw_backdrop"],
    "blended": ["passes.transparent:Transparent.draw", "passes.decals:Decals.draw"],
    "particle volume": ["passes.particles:Particles.run"],
    "sharp particles": ["passes.particles:Particles.draw"],
    "resolve": ["gl.target:RenderedFrame.resolve"],
}


class PassTimer:
    """A pass that runs within another counts as part of that."""

    def __init__(self):
        self._spans, self._within = [], False

    @contextmanager
    def watching(self):
        with ExitStack() as patches:
            for name, places in _PASSES.items():
                for module, _, path in (place.partition(":") for place in places):
                    *owners, attribute = path.split(".")
                    owner = resolve_name(f"worldbridge.xr.render.{module}:{'.'.join(owners)}")
                    timed = self._timed(name, getattr(owner, attribute))
                    patches.enter_context(mock.patch.object(owner, attribute, timed))
            yield self

    def take(self):
        """Milliseconds by pass, since the last call."""
        totals = Counter()
        for name, began, ended in self._spans:
            totals[name] += (_read(ended) - _read(began)) / 1e6
        self._spans.clear()
        return totals

    def _timed(self, name, function):
        def call(*arguments, **options):
            if self._within:
                return function(*arguments, **options)
            self._within, began = True, _stamp()
            result = function(*arguments, **options)
            self._spans.append((name, began, _stamp()))
            self._within = False
            return result

        return call


def _stamp():
    query = create(GL.glCreateQueries, GL.GL_TIMESTAMP)
    GL.glQueryCounter(query, GL.GL_TIMESTAMP)
    return query


def _read(query):
    nanoseconds = ctypes.c_uint64()
    GL.glGetQueryObjectui64v(query, GL.GL_QUERY_RESULT, ctypes.byref(nanoseconds))
    delete(GL.glDeleteQueries, query)
    return nanoseconds.value
