"""Encodes what a source gives as MessagePack, with NumPy's numbers and arrays made plain."""

import numpy as np
from msgspec import msgpack


def _plain(value: object) -> object:
    if isinstance(value, np.floating):  # `tolist` leaves a long double as it is
        return float(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


encode = msgpack.Encoder(enc_hook=_plain).encode
