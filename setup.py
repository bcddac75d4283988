"""Build the C kernels where a compiler exists; elsewhere crftag installs and runs on NumPy."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError, PlatformError

KERNELS = Path("crftag/kernels")
# The platform that is built for, which _PYTHON_HOST_PLATFORM names in a cross build.
WINDOWS = sysconfig.get_platform().startswith("win")
REQUIRED = bool(os.environ.get("CRFTAG_REQUIRE_COMPILER"))
# The stable ABI serves every Python from 3.11, the first to have buffers in it, but is slower.
STABLE_ABI = bool(os.environ.get("CRFTAG_STABLE_ABI"))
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
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


def windows_compilers() -> list[list[str]]:
    """Return the commands that may be GCC or Clang, with the user's choice first."""
    named = os.environ.get("CC", "").replace("\\", "/")
    chosen = [named] if shutil.which(named) else shlex.split(named)
    # LLVM's installer does not add itself to PATH.
    llvm = os.path.join(os.environ.get("PROGRAMFILES", ""), "LLVM", "bin", "clang.exe")
    commands = [chosen, ["gcc"], ["clang"], [llvm]]
    return [command for command in commands if command and shutil.which(command[0])]


def windows_flags(compiler: list[str]) -> tuple[list[str], list[str]]:
    """Return this compiler's flags for compiling and for linking."""
    macros = subprocess.check_output([*compiler, "-dM", "-E", "-"], input=b"").split()
    # Before Python 3.12, pyconfig.h tells only Microsoft's compiler that pointers have 64 bits.
    flags = [*FLAGS, "-DNDEBUG", *["-DMS_WIN64="] * (b"_WIN64" in macros)]
    if b"_MSC_VER" in macros:  # Microsoft's libraries lack __builtin_cpu_supports.
        return flags, ["--rtlib=compiler-rt"]
    if b"__clang__" in macros:
        return flags, []
    # GCC aligns the stack to 16 bytes on Win64, yet spills AVX registers with moves that need 32
    # (its bug 54412). Static linking leaves no need for MinGW's DLLs.
    return [*flags, "-Wa,-muse-unaligned-vector-move"], ["-static"]


class BuildForWindows(build_ext):
    """Builds with the first GCC or Clang that can. Microsoft's C has no vector extensions."""

    def run(self) -> None:
        inplace = self.inplace
        for compiler in windows_compilers():
            os.environ["CC"] = shlex.join(word.replace("\\", "/") for word in compiler)
            self.compiler, self.inplace = "mingw32", inplace
            try:
                flags = windows_flags(compiler)
                for module in self.extensions:
                    module.extra_compile_args, module.extra_link_args = flags
                    module.optional = False
                return super().run()
            except (BaseError, CCompilerError, OSError, subprocess.CalledProcessError) as error:
                self.warn(f"{compiler[0]} cannot build the kernels: {error}")
                self.force = True
        problem = "the kernels need MinGW-w64's GCC or Clang, on PATH or named by CC"
        if REQUIRED:
            raise PlatformError(problem)
        self.warn(f"{problem}, so crftag will run on NumPy")
        self.extensions = []

    def get_libraries(self, module: Extension) -> list[str]:
        # setuptools would link the DLL of one version even for the stable ABI.
        return ["python3" if module.py_limited_api else f"python3{sys.version_info.minor}"]

    def get_export_symbols(self, module: Extension) -> None:
        """The source exports its own. A list would need a .def file, which link.exe mistakes."""


extensions = cythonize(
    [extension(binding) for binding in sorted(KERNELS.glob("native/*.pyx"))],
    build_dir="build/cython",
    compiler_directives={"language_level": 3, "binding": False, "auto_pickle": False},
    quiet=True,
)
for module in extensions:
    module.optional = not REQUIRED

setup(
    packages=[*find_packages(include=["crftag", "crftag.*"]), "crftag.templates"],
    package_dir={"crftag.templates": "templates"},
    package_data={"": ["py.typed", "*.yaml", "*.json", "*.html", "*.css", "*.js"]},
    include_package_data=False,
    ext_modules=extensions,
    cmdclass={"build_ext": BuildForWindows} if WINDOWS else {},
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)
