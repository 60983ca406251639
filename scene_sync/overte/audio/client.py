"""Our side of the audio mixer, for as long as a visit lasts."""

from worldbridge.scene_sync.overte.audio.handler import AudioHandler, Outgoing
from worldbridge.scene_sync.overte.handler import HandlerContext
from worldbridge.scene_sync.overte.visit import Visit
from worldbridge.scene_sync.source.messages import PeopleChoices
from worldbridge.scene_sync.source.voice_frames import MicrophoneFrame


class AudioClient:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._outgoing = Outgoing()
        visit.session.handle(PeopleChoices, self._choose)

    def connect(self, context: HandlerContext) -> AudioHandler:
        self._visit.session.voice.open(self._speak)  # a domain with no mixer has no voices
        return AudioHandler(context, self._visit, self._outgoing)

    def _choose(self, choices: PeopleChoices) -> None:
        self._outgoing.choices = choices

    def _speak(self, frame: MicrophoneFrame) -> None:
        self._outgoing.speech.append(frame)
        self._visit.wake()
