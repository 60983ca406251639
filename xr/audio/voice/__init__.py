"""Voice in the audio process: the microphone going out, and other people coming in."""
