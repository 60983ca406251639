"""How many pieces a subject breaks into."""

import math

from worldbridge.core.effects.fracture.cutting import MOST_TRABECULAR_PIECES, Tissue
from worldbridge.core.effects.settings import FractureSettings


def count_by_size(half_extent: float, settings: FractureSettings) -> int:
    count = round(settings.pieces_base * half_extent / settings.ref_extent)
    return min(max(count, settings.min_pieces), settings.max_pieces)


def count_by_energy(
    volume: float, energy: float, strain_rate: float, tissue: Tissue, settings: FractureSettings
) -> int:
    """Estimates the count by Grady's energy balance (doi:10.1063/1.329934)."""
    if not all(0 < value < math.inf for value in (volume, energy, strain_rate)):
        return settings.min_pieces
    toughness = {
        Tissue.CORTICAL: settings.toughness_cortical,
        Tissue.TRABECULAR: settings.toughness_trabecular,
        Tissue.SOFT: settings.toughness_soft,
    }[tissue]
    size = math.cbrt(24 * toughness / settings.density_kg_m3) / math.cbrt(strain_rate) ** 2
    by_rate, by_energy = volume / size / size / size, energy / (6 * toughness) / size / size
    most = settings.max_pieces
    if tissue == Tissue.TRABECULAR:
        most = min(most, MOST_TRABECULAR_PIECES)
    return max(round(min(by_rate, by_energy, most)), min(settings.min_pieces, most))
