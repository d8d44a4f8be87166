"""The devices on which torch and JAX can run a model here."""

import pytest

from support.basics import ON_A_GPU


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def device(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a torch with CUDA")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield request.param


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=ON_A_GPU)])
def jax_device(request):
    jax = pytest.importorskip("jax")
    try:
        found = jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip(f"needs a JAX with a {request.param} back end")
    with jax.default_device(found):
        yield found
