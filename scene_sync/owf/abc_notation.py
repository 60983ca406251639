"""Reads a tune for one voice in ABC notation: notes, rests, chords, ties, triplets and repeats."""

import re
from dataclasses import dataclass

from worldbridge.scene_sync.components.recipe import Note
from worldbridge.scene_sync.owf.values import FormatError

_LONGEST_TEXT, _MOST_NOTES, _LONGEST_SECONDS = 50_000, 2000, 180
_SEMITONES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_FIFTHS = "FCGDAEB"
_MODES = {"": 0, "maj": 0, "ion": 0, "lyd": 1, "mix": -1, "dor": -2, "phr": -4, "loc": -5}
_MODES |= dict.fromkeys(("m", "min", "aeo"), -3)
"""How many more sharps each mode has than the major key on the same note."""
_FRACTION = r"([1-9]\d{0,2})/([1-9]\d{0,2})"
_LENGTH = r"(?:[1-9]\d?)?(?:/[1-9]\d?|/{0,4})"
_NOTE = re.compile(rf"(\^\^?|__?|=)?([A-Ga-gzx])([,']{{0,4}})({_LENGTH})")
_TOKEN = re.compile(
    rf"""(?P<field>^[A-Za-z]:.*|\[[A-Za-z]:[^\]\n]*\])
    |(?P<chord>\[(?:{_NOTE.pattern}-?)+\](?P<chord_length>{_LENGTH}))
    |(?P<note>{_NOTE.pattern})
    |(?P<bar>(?::*\[?\|+\]?:*|::)[12]?|\[[12])
    |(?P<mark>\(3|[-<>])
    |%.*|"[^"\n]*"|![^!\n]*!|\{{[^}}\n]*\}}|[\s().~\\`HLMTuvy]""",
    re.VERBOSE | re.MULTILINE,
)


@dataclass(frozen=True)
class _Chord:
    pitches: tuple[int, ...]
    """MIDI numbers. A rest has none."""
    seconds: float


def read_tune(text: str) -> tuple[Note, ...]:
    """Raises FormatError at anything that it would otherwise play wrongly."""
    if len(text) > _LONGEST_TEXT:
        raise FormatError(f"the tune is over the limit of {_LONGEST_TEXT:,} characters")
    reader, at = _Reader(), 0
    while at < len(text):
        if not (token := _TOKEN.match(text, at)):
            raise FormatError(f"the tune cannot be read at '{text[at : at + 10]}'")
        reader.take(token)
        at = token.end()
        if len(reader.chords) > _MOST_NOTES:
            break
    notes, time = [], 0.0
    for chord in reader.chords:
        frequencies = [440 * 2 ** ((pitch - 69) / 12) for pitch in chord.pitches]
        notes += [(time, chord.seconds, frequency) for frequency in frequencies or [0.0]]
        time += chord.seconds
    if not 0 < len(notes) <= _MOST_NOTES or time > _LONGEST_SECONDS:
        raise FormatError(
            f"a tune has from 1 to {_MOST_NOTES:,} notes, and lasts at most {_LONGEST_SECONDS} s"
        )
    return tuple(notes)


class _Reader:
    def __init__(self) -> None:
        self.chords: list[_Chord] = []
        self._unit: float | None = None
        self._usual_unit, self._whole_note_seconds = 1 / 8, 2.0
        self._key: dict[str, int] = {}
        self._accidentals: dict[int, int] = {}
        self._voice: str | None = None
        self._repeat_from = 0
        self._first_ending: int | None = None
        self._stretches: list[float] = []
        """Factors for the lengths of the next few notes."""
        self._tied = False

    def take(self, token: re.Match[str]) -> None:
        if field := token["field"]:
            self._field(field.lstrip("[")[0], re.split("[]%]", field.partition(":")[2])[0].strip())
        elif notes := token["chord"] or token["note"]:
            self._chord(_NOTE.findall(notes), _length(token["chord_length"] or ""))
        elif bar := token["bar"]:
            self._bar(bar)
        elif token["mark"] == "(3":
            self._stretches = [2 / 3] * 3
        elif token["mark"] == "-":
            self._tied = True
        elif token["mark"] and self.chords:
            last, change = self.chords.pop(), 0.5 if token["mark"] == ">" else -0.5
            self.chords.append(_Chord(last.pitches, last.seconds * (1 + change)))
            self._stretches = [1 - change]

    def _field(self, name: str, value: str) -> None:
        fraction = re.search(_FRACTION, value)
        size = int(fraction[1]) / int(fraction[2]) if fraction else None
        if name == "L":
            self._unit = size
        elif name == "M" and size and not self.chords:
            self._usual_unit = 1 / 16 if size < 0.75 else 1 / 8
        elif name == "Q" and (tempo := re.search(r"(?:^|=)\s*([1-9]\d{0,3})(?![\d/])", value)):
            self._whole_note_seconds = 60 / int(tempo[1]) / (size or 1 / 4)
        elif name == "K":
            self._key = _key_signature(value)
        elif name == "V":
            voice = value.partition(" ")[0]
            if self._voice not in (None, voice):
                raise FormatError("the tune has more than one voice")
            self._voice = voice

    def _chord(self, notes: list[tuple[str, str, str, str]], length: float) -> None:
        pitches = tuple(self._pitch(*note[:3]) for note in notes if note[1] not in "zx")
        length *= _length(notes[0][3]) * (self._stretches.pop() if self._stretches else 1)
        seconds = length * (self._unit or self._usual_unit) * self._whole_note_seconds
        if self._tied and self.chords and self.chords[-1].pitches == pitches:
            seconds += self.chords.pop().seconds
        self.chords.append(_Chord(pitches, seconds))
        self._tied = False

    def _pitch(self, accidental: str, letter: str, octaves: str) -> int:
        octave = 5 + letter.islower() + octaves.count("'") - octaves.count(",")
        natural = 12 * octave + _SEMITONES[letter.upper()]
        if accidental:
            self._accidentals[natural] = accidental.count("^") - accidental.count("_")
        return natural + self._accidentals.get(natural, self._key.get(letter.upper(), 0))

    def _bar(self, bar: str) -> None:
        self._accidentals = {}
        if bar.startswith(":"):
            self.chords += self.chords[self._repeat_from : self._first_ending]
        if ":" in bar:
            self._repeat_from, self._first_ending = len(self.chords), None
        if bar.endswith("1"):
            self._first_ending = len(self.chords)


def _length(text: str) -> float:
    times, _, parts = text.partition("/")
    return int(times or 1) / (int(parts) if parts.isdigit() else 1 << text.count("/"))


def _key_signature(value: str) -> dict[str, int]:
    """The semitones by which a key raises or lowers each letter."""
    if value in ("", "none"):
        return {}
    key = re.fullmatch(r"([A-G])([#b]?)\s*([A-Za-z]*)(?:\s+clef=\w+)?", value)
    if not key or (mode := key[3][:3].lower()) not in _MODES:
        raise FormatError(f"the tune's key, '{value[:20]}', is not known")
    sharps = _FIFTHS.index(key[1]) - 1 + {"#": 7, "b": -7, "": 0}[key[2]] + _MODES[mode]
    return {letter: (sharps - place + 6) // 7 for place, letter in enumerate(_FIFTHS)}
