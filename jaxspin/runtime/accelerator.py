"""Whether there is a GPU, found out without importing JAX where that can be avoided."""

import os
import warnings
from importlib.util import find_spec

NVIDIA_FILES = "/dev/nvidia0", "/dev/nvidiactl"  # a container may have only the second


def is_usable() -> bool:
    """Whether JAX would run on something other than the CPU."""
    if not _has_plugin():
        mention_idle_gpu()
        return False
    import jax  # slow to import

    return jax.default_backend() != "cpu"


def mention_idle_gpu() -> None:
    """Say how to enable a GPU that JAX has no plugin for, unless the user has chosen the CPU."""
    unwanted = os.environ.get("JAX_PLATFORMS") == "cpu" or os.environ.get("CUDA_VISIBLE_DEVICES") in (
        "",
        "-1",
    )
    if any(map(os.path.exists, NVIDIA_FILES)) and not unwanted and not _has_plugin():
        warnings.warn(
            "this runs on the CPU. For the NVIDIA GPU, install jaxspin's cuda extra: pip install '.[cuda]'",
            stacklevel=1,  # so that it is shown once
        )


def _has_plugin() -> bool:
    """Whether a package is installed that lets JAX use a GPU or a TPU."""
    return bool(find_spec("jax_plugins") or find_spec("libtpu"))
