import io
import wave

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sounds import RATE, noise, tone
from worldbridge.base.errors import LimitError, WorldbridgeError
from worldbridge.cache.errors import AssetError
from worldbridge.cache.formats.audio import load_audio
from worldbridge.cache.settings import Limits

FORMATS = ["WAV PCM_16", "WAV PCM_24", "WAV FLOAT", "FLAC", "MP3", "OGG VORBIS", "OGG OPUS"]


def encoded(samples, kind="WAV"):
    container, _, coding = kind.partition(" ")
    soundfile.write(file := io.BytesIO(), samples, RATE, coding or None, format=container)
    return file.getvalue()


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_decoded(kind):
    samples = np.column_stack([tone(440, 2), tone(660, 2)])
    audio = load_audio(encoded(samples, kind), Limits())
    assert (audio.rate, audio.duration) == (RATE, 2)
    assert not audio.warnings
    assert np.abs(audio.samples / 32768 - samples)[4800:-4800].max() < 0.03


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_plays_what_it_has_and_says_so(kind):
    data = encoded(noise(3), kind)
    audio = load_audio(data[: len(data) * 2 // 3], Limits())
    assert 0.5 < audio.duration < 2.1
    assert audio.warnings == (f"it is damaged or cut short, and ends after {audio.duration:.1f} s",)


def test_an_mp3_that_does_not_state_its_length_is_read_to_its_end():
    data = encoded(np.concatenate([noise(1), tone(440, 4)]), "MP3")
    audio = load_audio(data[data.index(data[:2], 100) :], Limits())
    assert (audio.duration, audio.warnings) == (pytest.approx(5, abs=0.1), ())


def test_a_wav_file_that_was_written_to_a_pipe_is_whole():
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 22050, 0, "NONE", ""))
        writer.writeframes(bytes([128, 192, 64, 128]))
    data = bytearray(file.getvalue())
    data[4:8] = data[40:44] = b"\xff" * 4
    assert load_audio(bytes(data), Limits()).samples.ravel().tolist() == [0, 16384, -16384, 0]


def test_a_flac_file_that_was_written_to_a_pipe_is_whole():
    data = bytearray(encoded(tone(440, 2), "FLAC"))
    data[22:26] = bytes(4)  # its count of samples
    audio = load_audio(bytes(data), Limits())
    assert (audio.duration, audio.warnings) == (2, ())


def test_an_mp3_is_read_past_padding_that_its_tag_does_not_count():
    tag = b"ID3\3\0\0\0\0\1\0" + bytes(128)
    audio = load_audio(tag + bytes(700) + encoded(tone(440), "MP3"), Limits())
    assert (audio.duration, audio.warnings) == (1, ())


@pytest.mark.parametrize("kind", ["MP3", "OGG VORBIS", "OGG OPUS"])
def test_files_that_were_joined_say_where_they_end(kind):
    audio = load_audio(encoded(tone(440), kind) + encoded(tone(660, 2), kind), Limits())
    assert audio.warnings == ("it is several files joined together, and ends after 1.0 s",)


def test_an_ogg_file_with_a_damaged_page_says_so():
    data = bytearray(encoded(noise(4), "OGG VORBIS"))
    data[len(data) // 2] ^= 1
    assert "damaged" in load_audio(bytes(data), Limits()).warnings[0]


def test_more_than_two_channels_become_one():
    audio = load_audio(encoded(np.tile([0.6, 0, 0, 0, 0, 0], (100, 1))), Limits())
    assert audio.samples.shape == (100, 1)
    assert audio.samples[0, 0] / 32768 == pytest.approx(0.1, abs=0.001)


def test_what_cannot_be_played_is_refused_with_the_reason():
    with pytest.raises(AssetError, match="not a WAV, MP3, Ogg or FLAC"):
        load_audio(b"<html>Not found</html>", Limits())
    with pytest.raises(AssetError, match="no sound"):
        load_audio(encoded(np.zeros(0)), Limits())
    with pytest.raises(LimitError, match=r"limits\.sound_samples"):
        load_audio(encoded(np.zeros(RATE), "FLAC"), Limits(sound_samples=1000))


def test_levels_follow_the_bass_and_the_highs():
    audio = load_audio(encoded(np.concatenate([tone(100), tone(5000), np.zeros(RATE)])), Limits())
    level = 1 + 20 * np.log10(0.25) / 60
    found = [audio.levels_at(seconds) for seconds in (0.5, 1.5, 2.5, 3.5)]
    assert np.allclose(found, [(level, 0), (0, level), (0, 0), (level, 0)], atol=0.02)


_SHORT = [encoded(noise(0.1), kind) for kind in FORMATS]


@given(st.sampled_from(_SHORT), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused(data, at, patch):
    try:
        audio = load_audio(data[:at] + patch + data[at + len(patch) :], Limits())
    except WorldbridgeError as error:
        assert str(error).startswith("it ")
    else:
        assert all(0 <= level <= 1 for level in audio.levels_at(1.0))
