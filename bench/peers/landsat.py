"""Programs on Landsat bands, for any array library `xp`: NumPy, CuPy or PyTorch."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Layers = dict[str, Any]

SCENE = {"sun_elevation": 52.70271194, "sun_distance": 0.9866014, "elevation": 927, "air": 298.15}


def vegetation(xp: Any, red: Any, nir: Any) -> tuple[Any, Any]:
    """NDVI and the leaf area index."""
    ndvi = (nir - red) / (nir + red)
    savi = 1.5 * (nir - red) / (0.5 + nir + red)
    lai = xp.where(savi < 0.1, 0, -xp.log((0.69 - savi) / 0.59) / 0.91)
    return ndvi, xp.where(savi > 0.687, 6, lai)


def emissivity(xp: Any, b: dict[int, Any], sun: float) -> Layers:
    """The last layer of emissivity.selp."""
    ndvi, lai = vegetation(xp, (2e-5 * b[4] - 0.1) / sun, (2e-5 * b[5] - 0.1) / sun)
    return {"enb": xp.where((ndvi < 0) | (lai > 2.99), 0.98, 0.97 + 0.0033 * lai)}


def sebal(xp: Any, b: dict[int, Any], **scalars: float) -> Layers:
    """Net radiation and soil heat flux, as in sebal.selp."""
    sun = math.sin(math.radians(scalars["sun_elevation"]))
    tau = 0.75 + 2e-5 * scalars["elevation"]
    light = [(2e-5 * b[number] - 0.1) / sun for number in range(2, 8)]
    weights = [0.257048331, 0.251150748, 0.220943613, 0.143411968, 0.116657077, 0.010788262]
    albedo = (sum(w * band for w, band in zip(weights, light, strict=True)) - 0.03) / tau**2
    ndvi, lai = vegetation(xp, light[2], light[3])
    water_or_canopy = (ndvi < 0) | (lai > 2.99)
    enb = xp.where(water_or_canopy, 0.98, 0.97 + 0.0033 * lai)
    e0 = xp.where(water_or_canopy, 0.98, 0.95 + 0.01 * lai)
    ts = 1321.0789 / xp.log(enb * 774.8853 / (3.342e-4 * b[10] + 0.1) + 1)
    short_in = 1367 * sun * tau / scalars["sun_distance"] ** 2
    long_in = 0.85 * (-math.log(tau)) ** 0.09 * 5.67e-8 * scalars["air"] ** 4
    rn = xp.clip((1 - albedo) * short_in + e0 * long_in - e0 * 5.67e-8 * ts**4, 0, None)
    soil = (ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1 - 0.98 * ndvi**4) * rn
    g = xp.clip(xp.where(ndvi >= 0, soil, 0.5 * rn), 0, None)
    return {"rn": rn, "g": g, "ndvi": ndvi, "albedo": albedo, "ts": ts}


def quantiles(xp: Any, x: Any, *probabilities: float) -> list[Any]:
    """PyTorch's own `quantile` refuses more than 16 million elements."""
    if xp.__name__ != "torch":
        return list(xp.quantile(x, xp.asarray(probabilities)).astype(x.dtype))
    rising = x.flatten().sort().values
    return [rising[int(probability * (len(rising) - 1))] for probability in probabilities]


def evapotranspiration(xp: Any, b: dict[int, Any], **scalars: float) -> Layers:
    """A day's evapotranspiration, as in evapotranspiration.selp."""
    layers = sebal(xp, b, **scalars)
    ndvi, albedo, ts = layers["ndvi"], layers["albedo"], layers["ts"]
    available, drag = layers["rn"] - layers["g"], 0.41 * scalars["wind"]
    bare, lush = quantiles(xp, ndvi, 0.25, 0.75)
    cool, warm = quantiles(xp, ts, 0.25, 0.75)
    [usual] = quantiles(xp, albedo, 0.5)

    def anchor(among: Any) -> Any:
        [middle] = quantiles(xp, ts[among], 0.5)
        return xp.argmin(xp.where(among & (ts >= middle), ts, math.inf))

    hot = anchor((ndvi > 0.1) & (ndvi < bare) & (albedo > usual) & (ts > warm))
    cold = anchor((ndvi > lush) & (albedo < usual) & (ts < cool))
    warmth = (ts - ts.ravel()[cold]) / (ts.ravel()[hot] - ts.ravel()[cold])

    def heat(resistance: Any) -> Any:
        return available.ravel()[hot] * resistance.ravel()[hot] * warmth / resistance

    profile = math.log(200) - (0.26 * ndvi / albedo - 2.21)
    friction = drag / profile
    resistance = math.log(20) / (0.41 * friction)
    for _ in range(8):
        stability = -0.41 * 9.81 * heat(resistance) / (1154.6 * friction**3 * ts)
        stability = xp.clip(stability, -0.2, 0.01)
        rising = xp.clip(stability, None, 0)
        low, high, squared = (xp.sqrt(1 - factor * rising) for factor in (1.6, 32, 3200))
        top = xp.sqrt(squared)
        for_heat = xp.where(stability > 0, -9.5 * stability, 2 * xp.log((1 + high) / (1 + low)))
        for_wind = xp.log((1 + top) ** 2 * (1 + top**2) / 8) - 2 * xp.arctan(top) + math.pi / 2
        for_wind = xp.where(stability > 0, -10 * stability, for_wind)
        friction = drag / xp.clip(profile - for_wind, 1, None)
        resistance = (math.log(20) - for_heat) / (0.41 * friction)
    share = xp.where(available == 0, 0, (available - heat(resistance)) / available)
    energy = xp.clip(share, 0, 1) * (1 - albedo - 110 / 470) * scalars["sunshine"]
    return {"et": xp.clip(energy, 0, None) * 86400 / (2.501e6 - 2360 * (ts - 273.15))}


class Program(NamedTuple):
    """What a program reads and writes, and the `.selp` files that do the same."""

    rule: Callable[..., Layers]
    files: list[str]
    bands: list[int]
    scalars: dict[str, float]
    layers: list[str]


PROGRAMS = {
    "emissivity": Program(emissivity, ["emissivity"], [4, 5], {"sun": 0.7955021}, ["enb"]),
    "sebal": Program(sebal, ["sebal"], [2, 3, 4, 5, 6, 7, 10], SCENE, ["rn", "g"]),
    "evapotranspiration": Program(
        evapotranspiration,
        ["sebal", "evapotranspiration"],
        [2, 3, 4, 5, 6, 7, 10],
        SCENE | {"wind": 4.5, "sunshine": 290},
        ["et"],
    ),
}
