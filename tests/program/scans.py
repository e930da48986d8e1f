"""Small random data sets, with the config tables that describe them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import exact_type1, random_complex, write_h5


@dataclass
class Scan:
    file: Path
    points: np.ndarray
    values: np.ndarray
    modes: tuple

    def tables(self, **changes):
        tables = {
            "input": {"file": self.file.name, "points": "/x", "values": "/c"},
            "transform": {"modes": self.modes},
        }
        return tables | {name: tables.get(name, {}) | keys for name, keys in changes.items()}

    def exact(self):
        return exact_type1(self.points, self.values, self.modes)


def make_scan(file, batch=(3,), count=500, modes=(12, 9), seed=0, dtype=np.complex64):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-np.pi, np.pi, (count, len(modes)))
    values = random_complex(rng, (*batch, count), dtype)
    return Scan(write_h5(file, x=points, c=values), points, values, modes)
