"""Opaque and cut-out surfaces, lines and points: one indirect draw for each batch in use."""

from OpenGL import GL

from worldbridge.xr.render.gl.programs import Programs
from worldbridge.xr.render.passes.culling import Culling
from worldbridge.xr.render.resources.layout import Batch


def draw_depth(programs: Programs, culling: Culling) -> None:
    """Draws the depth of the large solids, so that nothing behind them is shaded."""
    if not culling.instances:
        return
    GL.glUseProgram(programs.depth)
    GL.glColorMask(False, False, False, False)
    GL.glEnable(GL.GL_CULL_FACE)  # the back of a two-sided surface then just hides nothing
    culling.draw(Batch.DEPTH)
    GL.glColorMask(True, True, True, True)


def draw_solids(programs: Programs, culling: Culling, used: set[Batch]) -> None:
    if not culling.instances:
        return
    for batch in (Batch.PLAIN, Batch.RICH, Batch.PLAIN_TWO_SIDED, Batch.RICH_TWO_SIDED):
        if batch in used:
            one_sided = batch in (Batch.PLAIN, Batch.RICH)
            (GL.glEnable if one_sided else GL.glDisable)(GL.GL_CULL_FACE)
            GL.glUseProgram(programs.rich if batch >= Batch.RICH else programs.plain)
            culling.draw(batch)
    GL.glDisable(GL.GL_CULL_FACE)
    GL.glUseProgram(programs.cut_out)
    # Any part may be mirrored, and so be in the cut-out batch.
    for batch in (Batch.CUT_OUT, *sorted(used & {Batch.LINES, Batch.POINTS})):
        culling.draw(batch)
    culling.finish()
