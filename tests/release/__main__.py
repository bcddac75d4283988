"""A program that uses every public name and flag of the first release (commit 2ca6e01).

    python tests/release RESULTS.json    run it, and write what it saw
    python tests/release --record        with that release installed: renew what the test expects

Record only with that release. It makes the corpora, models and pickles in `fixtures/`, and the
files in `expected/`. The templates and the two toy models of other tools were written for the test.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import commands
import library
import recording

HERE = Path(__file__).resolve().parent


def run():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(shutil.copytree(HERE / "fixtures", Path(folder, "work")))
        results = {**commands.results(), **library.results()}
        os.chdir(HERE)
    return results


if __name__ == "__main__":
    if sys.argv[1] == "--record":
        os.chdir(HERE / "fixtures")
        recording.make_fixtures(HERE.parent.parent / "data")
        recording.write(HERE / "expected/surface.json", recording.surface())
        recording.write(HERE / "expected/results.json", run())
    else:
        output = Path(sys.argv[1]).resolve()
        output.write_text(json.dumps({"results": run(), "used": sorted(library.USED)}))
