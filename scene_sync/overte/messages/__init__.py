"""A domain's messages mixer: `channels` carries any script's messages, and `chat` is one use."""
