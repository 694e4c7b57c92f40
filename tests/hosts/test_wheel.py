"""The wheel holds everything that the checkout runs on."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}

    packages = [*ROOT.glob("*/wsdm_adapt*"), *ROOT.glob("adapters/*/wsdm_adapt*")]
    in_checkout = {
        str(file.relative_to(package.parent))
        for package in packages
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
    }
    assert packed == in_checkout
    assert {"wsdm_adapt/asl/grammar.lark", "wsdm_adapt_demo/content/graph.xml"} <= packed
