"""Picking things up, carrying and throwing them, and showing what other people move."""
