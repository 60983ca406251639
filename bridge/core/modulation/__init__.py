"""Modulations: lights and shapes that follow the soundtrack or an oscillator."""
