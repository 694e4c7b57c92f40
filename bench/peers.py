"""Two recommenders from PyPI on the same data and measures as blend, with their time per call.

python -m bench.peers DATA WORK
"""

import json
import subprocess
import venv
from pathlib import Path

import numpy as np

from bench.accuracy.blend import print_row
from bench.accuracy.sites import arguments, load_sites
from wsdm_adapt.evaluate.measures import HEADLINES, ratios_of
from wsdm_adapt.evaluate.replay import replay
from wsdm_adapt.recommend.visits import PageSequences, page_nodes

PEERS = ["wsknn==1.2.3", "implicit==0.7.3"]


def peers_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return python


def main() -> None:
    options = arguments(__doc__).parse_args()
    sites, python = load_sites(options), peers_python(options.work / "peers")
    print_row("Data", "Peer", "next@5", "goal@5", "clicks saved", "median µs a call")
    for name in ("Wikispeedia", "Shop"):
        site = sites[name]
        earlier, later = (
            PageSequences.of(part, page_nodes(site.sitemap)) for part in (site.history, site.test)
        )
        trails = later.trails(later.multi_page_rows())
        questions = [trail[:seen] for trail in trails for seen in range(1, len(trail))]
        job = json.dumps([earlier.trails(earlier.multi_page_rows()), site.sitemap.size, questions])
        # -P keeps this folder, which has a module named requests, off the peers' path.
        command = [python, "-P", Path(__file__).with_name("peer_answers.py")]
        output = subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True)
        for peer, (answers, seconds) in json.loads(output.stdout).items():
            in_order = iter(answers)
            ratios = ratios_of(replay(lambda _, rest=in_order: next(rest), trails, lambda _: None))
            scores = [
                float(ratios[key].numerator.sum() / ratios[key].denominator.sum())
                for key in HEADLINES
            ]
            print_row(name, peer, *scores, round(np.median(seconds) * 1e6))


if __name__ == "__main__":
    main()
