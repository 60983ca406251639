"""The typed values that entities are made of, whichever protocol they came by."""
