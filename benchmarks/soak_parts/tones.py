"""Each thing that sounds has a pitch of its own, so one recording shows which are heard."""

import io

import numpy as np
from scipy import signal
from scipy.io import wavfile

from tests.support.sounds import RATE, tone

WORLD = 400
VOICES = 700, 1100
"""Each is a whole number of cycles in a voice's frame of 10 ms."""
_FAINTEST = 0.0005


def samples_of(pitch, seconds):
    return (tone(pitch, seconds) * 32767).astype(np.int16)


def wav_of(pitch):
    wavfile.write(file := io.BytesIO(), RATE, samples_of(pitch, 1.0))
    return file.getvalue()


def holds(heard, pitch):
    """Whether the pitch stands out on both sides. The windows are short, so breaks are borne."""
    hertz, power = signal.welch(heard.mean(axis=1), RATE, nperseg=RATE // 50, scaling="spectrum")
    below, own, above = np.interp((pitch - 150, pitch, pitch + 150), hertz, power)
    return own > max(_FAINTEST**2, 4 * below, 4 * above)
