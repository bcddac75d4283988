import pytest

from crftag.kernels.native import crf as native
from crftag.kernels.reference import crf as reference


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def compiled(request):
    before = native.instruction_set()
    native.use(request.param)
    if native.instruction_set().replace("neon", "baseline") != request.param:
        native.use(before)
        pytest.skip(f"this processor lacks {request.param}")
    yield native
    native.use(before)


@pytest.fixture(params=["numpy", "baseline", "best"])
def crf(request):
    before = native.instruction_set()
    native.use(request.param)
    yield reference if request.param == "numpy" else native
    native.use(before)
