# Arrays are dense NumPy arrays or DLPack capsules. Each call empties the `options` it is given.

version: str

class Plan:
    def __init__(self, options: dict[str, object], is_double: bool, stream: int, /) -> None: ...
    def set_stream(self, stream: int, /) -> None: ...
    def set_points(self, points: object, weights: object, /) -> None: ...
    def execute(self, is_type1: bool, source: object, out: object, /) -> None: ...

def type3(
    options: dict[str, object],
    stream: int,
    points: object,
    targets: object,
    weights: object,
    values: object,
    out: object,
    /,
) -> None: ...
def density_weights(
    options: dict[str, object], stream: int, points: object, out: object, /
) -> None: ...
def inverse(
    options: dict[str, object],
    stream: int,
    points: object,
    weights: object,
    coil_maps: object,
    values: object,
    out: object,
    /,
) -> str: ...
def backproject(
    options: dict[str, object],
    stream: int,
    geometry: dict[str, object],
    values: object,
    out: object,
    /,
) -> str: ...
def i0(arguments: object, out: object, /) -> None: ...
