"""`python tests/homes/make.py VERSION` packs a small home of this release, for later ones to open.

Its rows are generated. Run it once for each release, and never again for that release.
"""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from pipelines.obesity.sample import sample_export

FOLDER = Path("/tmp/phflow-release")
SETTINGS = """offline = true
synthetic = true
obesity = {test_years = 1, validation_years = 1, training.epochs = 1, boosting.trees = 5}
"""


def phflow(*words):
    command = [Path(sys.executable).with_name("phflow"), *words, "--home", FOLDER / "home"]
    return subprocess.check_output(command, text=True, cwd=FOLDER)


if __name__ == "__main__":
    (FOLDER / "home/inbox/brfss").mkdir(parents=True)
    (FOLDER / "home/phflow.toml").write_text(SETTINGS)
    rows = sample_export(["OH", "TX"], range(2017, 2022)).query("QuestionID == 'Q036'")
    rows.to_csv(FOLDER / "home/inbox/brfss/export.csv", index=False)
    phflow("refresh", "obesity")
    (FOLDER / "forecasts.csv").write_text(phflow("predict", "obesity-forecast"))
    (FOLDER / "estimates.csv").write_text(phflow("sql", "FROM brfss_estimates ORDER BY ALL"))
    shutil.rmtree(FOLDER / "home/scratch")
    with tarfile.open(Path(__file__).with_name(f"{sys.argv[1]}.tar.xz"), "w:xz") as archive:
        archive.add(FOLDER, ".")
    shutil.rmtree(FOLDER)
