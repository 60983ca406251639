"""What the Panda3D peers share: both eyes side by side in one framebuffer, with 4× MSAA."""

import ctypes
import math
import statistics
import time

from panda3d import core as p3d

from frames import layouts
from frames.timing import time_frames

_SETTINGS = """
coordinate-system y-up-right
sync-video 0
notify-level fatal
textures-power-2 none
gl-force-no-error 1
gl-force-no-flush 1
"""


class Stage:
    def __init__(self, width, height):
        p3d.load_prc_file_data("", _SETTINGS)
        self.root = p3d.NodePath("root")
        self.root.set_depth_test(True)
        self.root.set_two_sided(False)
        self.root.set_antialias(p3d.AntialiasAttrib.M_multisample)
        self.tan_up = math.tan(math.radians(layouts.FOV_DEGREES / 2))
        self.tan_across = self.tan_up * width / height
        pipe = p3d.GraphicsPipeSelection.get_global_ptr().make_module_pipe("p3headlessgl")
        self._engine = p3d.GraphicsEngine(pipe)

        def make_output(size, wanted, *host):
            window, flags = p3d.WindowProperties(size=size), p3d.GraphicsPipe.BF_refuse_window
            return self._engine.make_output(pipe, "eyes", 0, wanted, window, flags, *host)

        wanted = p3d.FrameBufferProperties()
        wanted.set_rgba_bits(8, 8, 8, 8)
        host = make_output((1, 1), wanted)
        host.active = False
        # A driver may give a pbuffer more samples than it is asked for, but not a framebuffer.
        wanted.depth_bits, wanted.multisamples = 24, 4
        self._output = make_output((2 * width, height), wanted, host.get_gsg(), host)
        self._output.set_clear_color((0.35, 0.4, 0.48, 1))
        self._picture = p3d.Texture()
        self._output.add_render_texture(self._picture, p3d.GraphicsOutput.RTM_bind_or_copy)

    def add_camera(self, x, left, right):
        """Adds a camera with one eye's lens, which draws to that span of the picture's width."""
        lens = p3d.PerspectiveLens()
        lens.set_fov(math.degrees(2 * math.atan(self.tan_across)), layouts.FOV_DEGREES)
        lens.set_near_far(0.05, 1000)
        camera = self.root.attach_new_node(p3d.Camera("eye", lens))
        camera.set_x(x)
        region = self._output.make_display_region(left, right, 0, 1)
        region.camera = camera
        region.scissor_enabled = False  # or only the last eye's samples are resolved
        return camera

    def measure(self, update, seconds, picture):
        """Times frames that call `update`, draw, and wait for the GPU."""
        finish, before_wait = ctypes.CDLL("libOpenGL.so.0").glFinish, []

        def frame():
            began = time.perf_counter()
            update()
            self._engine.render_frame()
            before_wait.append((time.perf_counter() - began) * 1000)
            finish()

        result = time_frames(frame, seconds) | {
            "cpu_ms": statistics.median(before_wait),
            "samples": self._output.get_fb_properties().multisamples,
            "gpu": self._output.get_gsg().driver_renderer,
        }
        if picture:
            self._engine.extract_texture_data(self._picture, self._output.get_gsg())
            self._picture.write(picture)
        return result
