"""The sounds of a world as a whole: its ambience and its soundtrack."""

from worldbridge.scene_sync.components.entity import WorldInfo
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.graph.audible import Playing
from worldbridge.scene_sync.graph.scene import Scene

_SOUNDTRACK_KEY = -1


class Ambience:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._info: WorldInfo | None = None
        self._loading = False
        self.playing: tuple[Playing, ...] = ()
        """Their keys are negative. It stays the same object while nothing in it changes."""

    def update(self, time: float) -> None:
        info, assets = self._scene.info, self._scene.assets
        if info is self._info and not self._loading:
            return
        self._info, self._loading, playing = info, False, []
        if info.soundtrack and info.soundtrack.file:
            # It keeps to world time, as the modulations that follow it do.
            music = Sound(info.soundtrack.file, positional=False, category="music")
            playing.append(Playing(_SOUNDTRACK_KEY, music))
        starts = {(one.sound.file, one.sound.recipe): one.started for one in self.playing}
        for number, sound in enumerate(info.ambience, 1):
            if sound.file and not assets.get(sound.file):
                self._loading = True
            else:
                started = starts.get((sound.file, sound.recipe), time)
                playing.append(Playing(_SOUNDTRACK_KEY - number, sound, started))
        if tuple(playing) != self.playing:
            self.playing = tuple(playing)
