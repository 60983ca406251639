"""Turns what is audible in each frame into messages, leaving out what has not changed."""

from worldbridge.cache.types.audio import Audio
from worldbridge.scene_sync.components.sound import Sound
from worldbridge.scene_sync.graph.assets import SceneAssets
from worldbridge.scene_sync.graph.audible import Audible, Playing
from worldbridge.xr.audio.messages import SoundFrame

_RECHECK_SECONDS = 1.0


class FrameEncoder:
    """Serves one world and one engine, which must get every message that it makes."""

    def __init__(self) -> None:
        self._sounds: tuple[Playing, ...] | None = None
        self._paths: list[str] = []
        self._loaded, self._recheck_at = 0, 0.0

    def encode(self, audible: Audible, time: float, assets: SceneAssets) -> SoundFrame:
        frame = SoundFrame(
            time,
            audible.listener,
            positions=audible.positions.astype(float, copy=False).tobytes(),
            gains=b"" if audible.gains is None else audible.gains.astype(float).tobytes(),
            shots=[(shot, _path_of(shot.sound, assets)) for shot in audible.shots],
            reverb=audible.reverb,
        )
        changed = audible.sounds is not self._sounds
        if changed or len(assets.loaded) != self._loaded or time >= self._recheck_at:
            self._loaded, self._recheck_at = len(assets.loaded), time + _RECHECK_SECONDS
            paths = [_path_of(playing.sound, assets) for playing in audible.sounds]
            if changed or paths != self._paths:
                self._sounds, self._paths = audible.sounds, paths
                frame.sounds = list(zip(audible.sounds, paths, strict=True))
        return frame


def _path_of(sound: Sound, assets: SceneAssets) -> str:
    asset = assets.get(sound.file) if sound.file else None
    return asset.path if isinstance(asset, Audio) else ""
