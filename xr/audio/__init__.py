"""Sound output: the audio process, which plays through OpenAL Soft, and its client."""
