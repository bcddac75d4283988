"""Build the C kernels where a compiler exists; elsewhere crftag installs and runs on NumPy."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

KERNELS = Path("crftag/kernels")
OPTIMIZATION = os.environ.get("CRFTAG_OPTIMIZATION", "-O3 -g0").split()
FLAGS = [
    *OPTIMIZATION,
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-wrapv",
    "-fvisibility=hidden",
]


def extension(binding: Path) -> Extension:
    """Pair native/NAME.pyx with the C sources in c/NAME/."""
    folder = KERNELS / "c" / binding.stem
    return Extension(
        f"crftag.kernels.native.{binding.stem}",
        sources=[path.as_posix() for path in (binding, *sorted(folder.glob("*.c")))],
        depends=[path.as_posix() for path in sorted(folder.glob("*.h"))],
        include_dirs=[folder.as_posix()],
        extra_compile_args=FLAGS if os.name == "posix" else [],
    )


extensions = cythonize(
    [extension(binding) for binding in sorted(KERNELS.glob("native/*.pyx"))],
    build_dir="build/cython",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
    quiet=True,
)
for module in extensions:
    module.optional = not os.environ.get("CRFTAG_REQUIRE_COMPILER")

setup(
    packages=[*find_packages(include=["crftag", "crftag.*"]), "crftag.templates"],
    package_dir={"crftag.templates": "templates"},
    package_data={"": ["py.typed", "*.yaml", "*.json", "*.html", "*.css", "*.js"]},
    include_package_data=False,
    ext_modules=extensions,
    options={"build_ext": {"parallel": os.cpu_count()}},
)
