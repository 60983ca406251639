"""Every shader program, compiled before the first frame."""

from OpenGL import GL

from worldbridge.xr.render.gl.objects import program


class Programs:
    def __init__(self, *, in_software: bool) -> None:
        self._defines = {"SOFTWARE": True} if in_software else {}
        self._all: list[int] = []
        self.scatter = self._make("scatter.comp")
        self.culling = [self._make(f"{n}.comp") for n in ("cull", "command", "place", "order")]
        self.cluster = self._make("cluster.comp")
        self.sky_light = self._make("sky_light.comp")
        self.bloom = self._make("bloom.comp")
        surface = "surface.vert", "surface.frag"
        self.plain = self._make(*surface)
        self.rich = self._make(*surface, RICH=True)
        self.cut_out = self._make(*surface, RICH=True, CUT_OUT=True)
        self.blended = self._make(*surface, RICH=True, BLENDED=True)
        self.depth = self._make("depth.vert")
        self.shadow_clear = self._make("shadow_clear.vert")
        self.shadow = self._make("surface.vert", SHADOW=True)
        self.shadow_cut_out = self._make("surface.vert", "shadow.frag", SHADOW=True, RICH=True)
        self.sky = self._make("screen.vert", "sky.frag")
        self.fade_overlay = self._make("screen.vert", "fade.frag")
        self.decal = self._make("decal.vert", "decal.frag")
        self.panel = self._make("panel.vert", "panel.frag")
        self.backdrop = self._make("screen.vert", "backdrop.frag", BACKDROP=True)
        self.particle_quads = self._make("particle.comp")
        self.particle_budget = self._make("particle_budget.comp")
        self.particle_volume = self._make("particle_volume.comp")
        self.particle = self._make("particle.vert", "particle.frag")

    def close(self) -> None:
        GL.glUseProgram(0)
        for name in self._all:
            GL.glDeleteProgram(name)

    def _make(self, *stages: str, **defines: int) -> int:
        self._all.append(program(*stages, **defines, **self._defines))
        return self._all[-1]
