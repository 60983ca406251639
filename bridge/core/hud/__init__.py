"""What is drawn for the visitor alone: captions, prompts, and immediate-mode entities."""
