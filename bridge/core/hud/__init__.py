"""What only the visitor sees: captions, prompts, pointer rays and immediate-mode entities."""
