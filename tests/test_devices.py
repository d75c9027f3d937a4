"""The device check runs on a bare machine, and CUDA gives the CPU's answers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from benchmarks.gpu import compare

ABSENT = "tqdm pyarrow ipywidgets clevercsv charset_normalizer python_calamine xlsxwriter statsmodels nbdev"


def test_the_gpu_command_needs_only_the_core_libraries(tmp_path):
    for name in ABSENT.split():
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    command = [Path(__file__).parents[1] / "scripts/gpu", *"--device cpu --epochs 2 --sizes".split()]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHON": sys.executable}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.count("True") == 4, result.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_cuda_is_as_accurate_as_the_cpu():
    assert compare("cuda", ["50000x100", "1000000x20"]).passed.all()


def test_every_public_path_on_the_simulated_device():
    """In a process of its own, since torch cannot forget a backend."""
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("on_device.py")]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"})
    assert result.returncode == 0, result.stdout + result.stderr
