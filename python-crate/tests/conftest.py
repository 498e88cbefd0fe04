import os
from pathlib import Path

import numpy as np
import pytest
import selp
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# JAX would take most of the GPU's memory at once.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Library:
    """One kind of array, on one device."""

    def __init__(self, name):
        self.name, self.is_gpu = name, name.endswith("gpu")
        if self.is_gpu and not selp.gpu_names():
            pytest.skip("there is no GPU")
        self.package = name.split("-")[0]
        self.module = pytest.importorskip(self.package)
        if self.package == "jax":
            self.module.config.update("jax_enable_x64", True)

    def put(self, values):
        values, place = np.array(values), "gpu" if self.is_gpu else "cpu"
        if self.package == "torch":
            return self.module.from_numpy(values).to("cuda" if self.is_gpu else "cpu")
        if self.package == "jax":
            return self.module.device_put(values, self.module.devices(place)[0])
        return self.module.asarray(values)

    def get(self, array):
        like = self.put([0])
        if self.package != "numpy":
            assert type(array) is type(like) and array.device == like.device
        if self.package == "torch":
            return array.cpu().numpy()
        return array.get() if self.package == "cupy" else np.asarray(array)


@pytest.fixture(
    scope="session", params=["numpy", "torch", "jax", "cupy-gpu", "torch-gpu", "jax-gpu"]
)
def library(request):
    return Library(request.param)


@pytest.fixture
def gpu():
    if not selp.gpu_names():
        pytest.skip("there is no GPU")


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def scene():
    """The evapotranspiration program, Mendoza's bands, and the scalars."""
    shared = Path(os.environ.get("SELP_SHARED", Path(__file__).parents[3] / "shared"))
    folder = shared / "data/l8_mendoza"
    if not folder.is_dir():
        pytest.skip(f"there are no real rasters in {folder}")
    rasterio = pytest.importorskip("rasterio")
    program = "\n".join(
        (shared / f"programs/{name}.selp").read_text() for name in ("sebal", "evapotranspiration")
    )
    bands = {}
    for band in (2, 3, 4, 5, 6, 7, 10):
        with rasterio.open(next(folder.glob(f"*band{band}.tif"))) as file:
            bands[f"b{band}"] = file.read(1)
    scalars = {
        "sun_elevation": 52.70271194,
        "sun_distance": 0.9866014,
        "elevation": 927,
        "air": 298.15,
        "wind": 4.5,
        "sunshine": 290,
    }
    return program, bands, scalars
