"""The measurement equation in NumPy, and small observations in each telescope format."""

from dataclasses import dataclass

import h5py
import numpy as np
import pytest
from astropy.io import fits

C = 299792458.0
CENTRES = [(60.0, -45.0), (200.0, 12.0)]
LINEAR, CIRCULAR = ("XX", "YY", "XY", "YX"), ("RR", "LL", "RL", "LR")


def turns(uvw, frequencies, size, pixel):
    """u l + v m + w (n - 1) as [rows, channels, ny, nx], and which pixels are above the horizon."""
    iy, ix = np.indices(size)
    east, north = -(ix - size[1] // 2) * pixel, (iy - size[0] // 2) * pixel
    squared = east**2 + north**2
    depth = -squared / (1 + np.sqrt(np.maximum(1 - squared, 0)))
    metres = np.tensordot(uvw, np.stack([east, north, depth]), 1)
    return metres[:, None] * (frequencies / C)[:, None, None], squared <= 1


def exact_image(uvw, frequencies, values, weights, size, pixel):
    phases, is_visible = turns(uvw, frequencies, size, pixel)
    terms = np.where(weights > 0, weights * values, 0)
    image = np.tensordot(terms, np.exp(-2j * np.pi * phases), 2).real
    return image * is_visible / weights[weights > 0].sum()


def exact_values(uvw, frequencies, image, pixel):
    phases, is_visible = turns(uvw, frequencies, image.shape, pixel)
    return np.tensordot(np.exp(2j * np.pi * phases), image * is_visible, 2)


def point_source(uvw, frequencies, east, north):
    metres = uvw @ [east, north, np.sqrt(1 - east**2 - north**2) - 1]
    return np.exp(2j * np.pi * np.outer(metres, frequencies / C))


def require_format(nufft, library):
    if library == "liblzf":
        with h5py.File(nufft.folder / "probe.h5", "w") as file:
            file.create_dataset("v", data=np.zeros(99), compression="lzf")
        is_absent = "filter lzf" in nufft("info", "probe.h5").stdout
    else:
        is_absent = f"without {library}" in nufft("info").stdout
    if is_absent:
        pytest.skip(f"this build has no {library}")


@dataclass
class Observation:
    """Two fields, and two spectral windows of two channels, with every kind of bad sample."""

    feeds: tuple
    rows: int = 60

    def __post_init__(self):
        rng = np.random.default_rng(5)
        shape = (self.rows, 4)
        self.seconds = rng.uniform(-1e-7, 1e-7, (self.rows, 3)).astype(np.float32)
        self.uvw = self.seconds.astype(float) * C
        self.frequencies = np.array([150e6, 151e6, 170e6, 171e6])
        self.fields = np.arange(self.rows) % 3 // 2
        self.antennas = rng.integers(0, 4, (2, self.rows))
        self.stokes = {name: rng.normal(size=(*shape, 2)) @ [1, 1j] for name in "IQUV"}
        i, q, u, v = self.stokes.values()
        hands = (
            [i + q, i - q, u + 1j * v, u - 1j * v]
            if self.feeds == LINEAR
            else [i + v, i - v, q + 1j * u, q - 1j * u]
        )
        self.data = np.stack(hands, -1).astype(np.complex64)
        self.weights = rng.uniform(0.5, 2, (*shape, 4)).astype(np.float32)
        self.weights[rng.random(self.weights.shape) < 0.05] = 0
        self.flags = rng.random(self.weights.shape) < 0.1
        self.data[self.flags] = np.nan

    def weights_of(self, stokes, field):
        parallel = "IQ" if self.feeds == LINEAR else "IV"
        pair = np.where(self.flags, 0, self.weights)[..., [0, 1] if stokes in parallel else [2, 3]]
        is_used = (self.fields == field) & (self.antennas[0] != self.antennas[1])
        with np.errstate(divide="ignore"):
            return 4 / (1 / pair.astype(float)).sum(-1) * is_used[:, None]

    def image(self, stokes, field, size, pixel, channels=slice(None)):
        return exact_image(
            self.uvw,
            self.frequencies[channels],
            self.stokes[stokes][:, channels],
            self.weights_of(stokes, field)[:, channels],
            size,
            pixel,
        )

    def write(self, path):
        {".uvfits": self.uvfits, ".uvh5": self.uvh5, ".ms": self.measurement_set}[path.suffix](path)
        return path

    def uvfits(self, path):
        weights = np.where(self.flags, -self.weights, self.weights)
        data = np.stack([self.data.real, self.data.imag, weights], -1)
        baselines = 256 * (self.antennas[0] + 1) + self.antennas[1] + 1
        groups = fits.GroupData(
            data.reshape(self.rows, 1, 1, 2, 2, 4, 3),
            parnames=["UU---SIN", "VV---SIN", "WW---SIN", "BASELINE", "SOURCE"],
            pardata=[*self.seconds.T, baselines, self.fields + 1],
            bitpix=-32,
        )
        primary = fits.GroupsHDU(groups)
        first = -5 if self.feeds == LINEAR else -1
        axes = [("COMPLEX", 1, 1), ("STOKES", first, -1), ("FREQ", 150e6, 1e6), ("IF", 1, 1)]
        for axis, (name, value, step) in enumerate([*axes, ("RA", 0, 1), ("DEC", 0, 1)], 2):
            for key, entry in dict(CTYPE=name, CRVAL=value, CDELT=step, CRPIX=1).items():
                primary.header[f"{key}{axis}"] = entry

        def table(name, *columns):
            listed = [fits.Column(title, form, array=array) for title, form, array in columns]
            return fits.BinTableHDU.from_columns(listed, name=name)

        bands = table(
            "AIPS FQ",
            ("FRQSEL", "J", [1]),
            ("IF FREQ", "2D", [[0, 20e6]]),
            ("CH WIDTH", "2E", [[1e6, 1e6]]),
        )
        sources = table(
            "AIPS SU",
            ("ID. NO.", "J", [1, 2]),
            ("SOURCE", "16A", ["first", "second"]),
            ("RAEPO", "D", [ra for ra, _ in CENTRES]),
            ("DECEPO", "D", [dec for _, dec in CENTRES]),
            ("EPOCH", "D", [2000, 2000]),
        )
        fits.HDUList([primary, bands, sources]).writeto(path)

    def uvh5(self, path):
        """pyuvdata takes each baseline the other way round."""
        with h5py.File(path, "w") as file:
            header = file.create_group("Header")
            header["uvw_array"] = -self.uvw
            header["freq_array"] = self.frequencies
            header["polarization_array"] = (-5 if self.feeds == LINEAR else -1) - np.arange(4)
            header["ant_1_array"], header["ant_2_array"] = self.antennas
            header["phase_center_id_array"] = self.fields
            for number, name in enumerate(["first", "second"]):
                entry = header.create_group(f"phase_center_catalog/{number}")
                entry["cat_name"], entry["cat_type"] = np.bytes_(name), np.bytes_("sidereal")
                entry["cat_lon"], entry["cat_lat"] = np.radians(CENTRES[number])
                entry["cat_frame"] = np.bytes_("icrs")
            file["Data/visdata"] = self.data.conj()
            file.create_dataset("Data/flags", data=self.flags, compression="lzf")
            file.create_dataset("Data/nsamples", data=self.weights, compression="lzf")

    def measurement_set(self, path):
        """Each spectral window has its own rows. The correlations are in casacore's order."""
        tables = pytest.importorskip("casacore.tables")
        extra = [
            tables.makearrcoldesc("DATA", 0j, ndim=2, valuetype="complex"),
            tables.makearrcoldesc("WEIGHT_SPECTRUM", 0.0, ndim=2, valuetype="float"),
        ]

        def fill(table, **columns):
            with table:
                table.addrows(len(next(iter(columns.values()))))
                for name, column in columns.items():
                    table.putcol(name, column)

        def by_window(array):
            return np.concatenate([array[:, :2], array[:, 2:]])[..., [0, 2, 3, 1]].copy()

        def subtable(name):
            return tables.table(str(path / name), readonly=False, ack=False)

        fill(
            tables.default_ms(str(path), tables.maketabdesc(extra)),
            UVW=np.tile(self.uvw, (2, 1)),
            ANTENNA1=np.tile(self.antennas[0], 2),
            ANTENNA2=np.tile(self.antennas[1], 2),
            FIELD_ID=np.tile(self.fields, 2),
            DATA_DESC_ID=np.repeat([0, 1], self.rows),
            DATA=by_window(self.data),
            FLAG=by_window(self.flags),
            WEIGHT_SPECTRUM=by_window(self.weights),
        )
        fill(subtable("FIELD"), NAME=["first", "second"], PHASE_DIR=np.radians(CENTRES)[:, None])
        fill(subtable("SPECTRAL_WINDOW"), CHAN_FREQ=self.frequencies.reshape(2, 2))
        codes = np.arange(4) + (9 if self.feeds == LINEAR else 5)
        fill(subtable("POLARIZATION"), CORR_TYPE=codes[None])
        fill(subtable("DATA_DESCRIPTION"), SPECTRAL_WINDOW_ID=np.arange(2))
