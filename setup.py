"""Packaging: the code in projects/tcsn_yolo, plus the configs and a start-up file for mmcv-lite."""

import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent


class BuildWithConfigs(build_py):
    """Adds the two things that live outside the package folder."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            site = Path(self.get_finalized_command("install").install_lib)
        else:
            site = Path(self.build_lib)
            configs = site / "tcsn_yolo" / "configs"
            shutil.rmtree(configs, ignore_errors=True)
            shutil.copytree(ROOT / "configs", configs, ignore=shutil.ignore_patterns("__pycache__"))
        # OpenMMLab's own scripts need mmcv's operators before they read a config's custom_imports.
        (site / "tcsn_yolo_compat.pth").write_text("import tcsn_yolo\n")


def read_requirements(name: str) -> list[str]:
    lines = (ROOT / "requirements" / name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    name="tcsn-yolo",
    version="0.4.0",
    description="TCSN-YOLO, a detector of early wildfire smoke, as an MMYOLO project",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="GPL-3.0-only",
    python_requires=">=3.14",
    package_dir={"": "projects"},
    packages=find_packages("projects"),
    package_data={
        "tcsn_yolo": [
            "weights/*",
            "preparation/published.csv.gz",
            "service/web/templates/*",
            "service/web/static/*",
        ]
    },
    install_requires=read_requirements("runtime.txt"),
    entry_points={"console_scripts": ["tcsn-yolo=tcsn_yolo.cli:main"]},
    cmdclass={"build_py": BuildWithConfigs},
)
