"""Simulated radar collections, written as CPHD by sarkit, which shares no code with the program."""

from dataclasses import dataclass, field

import numpy as np
import pytest

skcphd = pytest.importorskip("sarkit.cphd")
wgs84 = pytest.importorskip("sarkit.wgs84")
etree = pytest.importorskip("lxml.etree")

C = 299792458
PLACE = np.array([47.3, 15.9, 420.0])  # Latitude, longitude and height.
CENTRE = wgs84.geodetic_to_cartesian(PLACE)
EAST_NORTH_UP = np.stack([wgs84.east(PLACE), wgs84.north(PLACE), wgs84.up(PLACE)])
VECTORS = ["TxPos", "TxVel", "RcvPos", "RcvVel", "SRPPos"]
PARAMETERS = [
    "TxTime",
    "TxPos",
    "TxVel",
    "RcvTime",
    "RcvPos",
    "RcvVel",
    "SRPPos",
    "AmpSF",
    "aFDOP",
    "aFRR1",
    "aFRR2",
    "FX1",
    "FX2",
    "TOA1",
    "TOA2",
    "TDTropoSRP",
    "SC0",
    "SCSS",
    "SIGNAL",
]
PVP_TYPE = np.dtype(
    [
        (name, "3f8" if name in VECTORS else "i8" if name == "SIGNAL" else "f8")
        for name in PARAMETERS
    ]
)


def on_earth(east_north_up):
    return CENTRE + np.asarray(east_north_up, float) @ EAST_NORTH_UP


def at_height(east, north, height=PLACE[2]):
    """The point at a height above the ellipsoid, about so many metres from the centre."""
    latitude, longitude, _ = wgs84.cartesian_to_geodetic(on_earth([east, north, 0]))
    return wgs84.geodetic_to_cartesian([latitude, longitude, height])


def parameters(transmitters, speed, frequencies, reference=CENTRE):
    """For antennas that move on while the echo is on its way."""
    pvps = np.zeros(len(transmitters), PVP_TYPE)
    steps = np.linalg.norm(np.diff(transmitters, axis=0), axis=1)
    pvps["TxTime"] = np.concatenate([[0], np.cumsum(steps)]) / speed
    pvps["TxPos"], pvps["SRPPos"] = transmitters, reference
    pvps["TxVel"] = pvps["RcvVel"] = np.gradient(transmitters, pvps["TxTime"], axis=0)
    flight = 2 * np.linalg.norm(transmitters - reference, axis=1) / C
    pvps["RcvTime"] = pvps["TxTime"] + flight
    pvps["RcvPos"] = transmitters + pvps["TxVel"] * flight[:, None]
    pvps["SC0"] = pvps["FX1"] = frequencies[0]
    pvps["FX2"] = frequencies[-1]
    pvps["SCSS"] = (frequencies[-1] - frequencies[0]) / (len(frequencies) - 1)
    pvps["TOA2"] = 0.4 / pvps["SCSS"]
    pvps["TOA1"] = -pvps["TOA2"]
    pvps["AmpSF"] = pvps["SIGNAL"] = 1
    return pvps


@dataclass
class Collection:
    """One channel. The image area's axes point east and north."""

    pvps: np.ndarray
    tones: int
    sign: int = -1
    half_area: float = 20
    dwell_middle: dict = field(default_factory=dict)  # {(power of x, power of y): coefficient}
    dwell_length: float = 0  # 0 for all pulses.
    signal: np.ndarray | None = None

    @classmethod
    def flown(cls, orbit, pulses=128, tones=128, arc=0.03, **more):
        """Northward to the east of the scene, with 300 MHz at X band: about 0.6 m of resolution."""
        east, up, speed = (450e3, 520e3, 7600) if orbit else (7e3, 5e3, 150)
        north = np.hypot(east, up) * arc * ((np.arange(pulses) + 0.5) / pulses - 0.5)
        bend = north**2 / (2 * 6.9e6) if orbit else 0.3 * np.sin(north / 90)
        track = on_earth(np.stack([np.full(pulses, east), north, up - bend], 1))
        frequencies = 9.6e9 + 3e8 * ((np.arange(tones) + 0.5) / tones - 0.5)
        return cls(parameters(track, speed, frequencies), tones, **more)

    @property
    def times(self):
        return skcphd.compute_t_ref_from_pvps(self.pvps)

    def phasors(self, point):
        """The echo of a unit target, [pulses, tones], by the standard's signal model."""
        pvps = self.pvps

        def path(to):
            offsets = [pvps[name].astype(np.longdouble) - to for name in ("TxPos", "RcvPos")]
            return sum(np.sqrt((offset**2).sum(-1)) for offset in offsets)

        delays = ((path(point) - path(pvps["SRPPos"])) / C).astype(float)
        frequencies = pvps["SC0"][:, None] + pvps["SCSS"][:, None] * np.arange(self.tones)
        return np.exp(self.sign * 2j * np.pi * frequencies * delays[:, None])

    def seen(self, point):
        """Whether each pulse lies within the point's dwell time."""
        if not self.dwell_length:
            return np.ones(len(self.pvps), bool)
        x, y, _ = EAST_NORTH_UP @ (point - CENTRE)
        middle = sum(value * x**i * y**j for (i, j), value in self.dwell_middle.items())
        return np.abs(self.times - middle) <= self.dwell_length / 2

    def with_targets(self, points):
        self.signal = sum(self.phasors(point) * self.seen(point)[:, None] for point in points)
        self.signal = self.signal.astype(np.complex64)
        return self

    def exact(self, points):
        values = self.signal * self.pvps["AmpSF"][:, None]
        sums = []
        for point in np.reshape(points, (-1, 3)):
            used = self.seen(point) & (self.pvps["SIGNAL"] != 0)
            sums.append(np.vdot(self.phasors(point)[used], values[used]))
        return np.reshape(sums, np.shape(points)[:-1])


def _tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def _xyz(vector):
    return _tags(**dict(zip("XYZ", vector, strict=False)))


def _polynomial(name, terms):
    orders = np.max(list(terms), axis=0)
    body = "".join(
        f'<Coef exponent1="{i}" exponent2="{j}">{value}</Coef>' for (i, j), value in terms.items()
    )
    return f'<{name} order1="{orders[0]}" order2="{orders[1]}">{body}</{name}>'


def _scene(half, planar):
    corners = wgs84.cartesian_to_geodetic(
        on_earth([[-half, -half, 0], [-half, half, 0], [half, half, 0], [half, -half, 0]])
    )
    steps = [
        np.radians(
            wgs84.cartesian_to_geodetic(CENTRE + axis) - wgs84.cartesian_to_geodetic(CENTRE - axis)
        )
        / 2
        for axis in EAST_NORTH_UP[:2]
    ]
    east, north = (_tags(Lat=step[0], Lon=step[1]) for step in steps)
    return _tags(
        EarthModel="WGS_84",
        IARP=_tags(ECF=_xyz(CENTRE), LLH=_tags(Lat=PLACE[0], Lon=PLACE[1], HAE=PLACE[2])),
        ReferenceSurface=_tags(
            Planar=_tags(uIAX=_xyz(EAST_NORTH_UP[0]), uIAY=_xyz(EAST_NORTH_UP[1]))
        )
        if planar
        else _tags(HAE=_tags(uIAXLL=east, uIAYLL=north)),
        ImageArea=_tags(X1Y1=_xyz([-half, -half]), X2Y2=_xyz([half, half])),
        ImageAreaCornerPoints="".join(
            f'<IACP index="{index + 1}">{_tags(Lat=corner[0], Lon=corner[1])}</IACP>'
            for index, corner in enumerate(corners)
        ),
    )


def _parameter_layout():
    layout = {}
    for name in PARAMETERS:
        kind, offset = PVP_TYPE.fields[name]
        text = "X=F8;Y=F8;Z=F8;" if name in VECTORS else "I8" if name == "SIGNAL" else "F8"
        layout[name] = _tags(Offset=offset // 8, Size=kind.itemsize // 8, Format=text)
    return _tags(**layout)


def _xml(channels, encoding, version, planar):
    """The last channel is the reference."""
    sizes = described = middles = lengths = ""
    signal_bytes = parameter_bytes = 0
    for name, own in channels.items():
        sizes += _tags(
            Channel=_tags(
                Identifier=name,
                NumVectors=len(own.pvps),
                NumSamples=own.tones,
                SignalArrayByteOffset=signal_bytes,
                PVPArrayByteOffset=parameter_bytes,
            )
        )
        signal_bytes += len(own.pvps) * own.tones * int(encoding[2])
        parameter_bytes += own.pvps.nbytes
        lowest, highest = np.nanmin(own.pvps["FX1"]), np.nanmax(own.pvps["FX2"])
        described += _tags(
            Parameters=_tags(
                Identifier=name,
                RefVectorIndex=len(own.pvps) // 2,
                FXFixed="false",
                TOAFixed="false",
                SRPFixed="false",
                Polarization=_tags(TxPol="V", RcvPol="V"),
                FxC=(lowest + highest) / 2,
                FxBW=highest - lowest,
                TOASaved=2 * np.nanmax(own.pvps["TOA2"]),
                DwellTimes=_tags(CODId=name, DwellId=name),
            )
        )
        first, last = np.nanmin(own.times), np.nanmax(own.times)
        middle = own.dwell_middle or {(0, 0): (first + last) / 2}
        middles += _tags(CODTime=_tags(Identifier=name) + _polynomial("CODTimePoly", middle))
        lengths += _tags(
            DwellTime=_tags(Identifier=name)
            + _polynomial("DwellTimePoly", {(0, 0): own.dwell_length or last - first})
        )
    body = _tags(
        CollectionID=_tags(
            CollectorName="simulation",
            CoreName="test",
            CollectType="MONOSTATIC",
            RadarMode=_tags(ModeType="STRIPMAP" if own.dwell_middle else "SPOTLIGHT"),
            Classification="UNCLASSIFIED",
            ReleaseInfo="UNRESTRICTED",
        ),
        Global=_tags(
            DomainType="FX",
            SGN=f"{own.sign:+d}",
            Timeline=_tags(CollectionStart="2024-01-01T00:00:00Z", TxTime1=0, TxTime2=last),
            FxBand=_tags(FxMin=lowest, FxMax=highest),
            TOASwath=_tags(TOAMin=np.nanmin(own.pvps["TOA1"]), TOAMax=np.nanmax(own.pvps["TOA2"])),
        ),
        SceneCoordinates=_scene(own.half_area, planar),
        Data=_tags(
            SignalArrayFormat=encoding, NumBytesPVP=PVP_TYPE.itemsize, NumCPHDChannels=len(channels)
        )
        + sizes
        + _tags(NumSupportArrays=0),
        Channel=_tags(RefChId=name, FXFixedCPHD="false", TOAFixedCPHD="false", SRPFixedCPHD="false")
        + described,
        PVP=_parameter_layout(),
        Dwell=_tags(NumCODTimes=len(channels))
        + middles
        + _tags(NumDwellTimes=len(channels))
        + lengths,
    )
    namespace = f"http://api.nsgreg.nga.mil/schema/cphd/{version}"
    tree = etree.fromstring(f'<CPHD xmlns="{namespace}">{body}</CPHD>').getroottree()
    tree.getroot().append(skcphd.compute_reference_geometry(tree, own.pvps))
    etree.XMLSchema(file=str(skcphd.VERSION_INFO[namespace]["schema"])).assertValid(tree)
    return tree


def write_cphd(path, channels, encoding="CF8", version="1.1.0", planar=True):
    """`channels` is one Collection, or several by name. For CI2 and CI4, give integers."""
    channels = channels if isinstance(channels, dict) else {"VV": channels}
    tree = _xml(channels, encoding, version, planar)
    with open(path, "wb") as file, skcphd.Writer(file, skcphd.Metadata(xmltree=tree)) as writer:
        for name, own in channels.items():
            stored = np.zeros(own.signal.shape, skcphd.binary_format_string_to_dtype(encoding))
            if encoding == "CF8":
                stored[...] = own.signal
            else:
                stored["real"], stored["imag"] = own.signal.real, own.signal.imag
            writer.write_signal(name, stored)
            writer.write_pvp(name, own.pvps.astype(skcphd.get_pvp_dtype(tree)))
    return path
