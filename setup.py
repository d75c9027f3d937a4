"""Build the package from the metadata in settings.ini."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

root = Path(__file__).parent
settings = ConfigParser()
settings.read_string((root / "settings.ini").read_text(encoding="utf-8"))
package = settings["package"]
benchmark = package["benchmark_requirements"].split()

setup(
    description=package["description"],
    author=package["author"],
    long_description=(root / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    packages=find_packages(include=["scoring_gan*"]),
    package_data={"scoring_gan": ["py.typed", "people/weather.csv"]},
    install_requires=package["requirements"].split(),
    extras_require={
        "benchmark": benchmark,
        "dev": benchmark + package["dev_requirements"].split(),
        "embeddings": ["sentence-transformers"],
        "lab": ["jupyterlab"],
    },
)
