import os
import subprocess
import sys

import crawleruseragents
import pytest

from wsdm_adapt.http import is_bot

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"


@pytest.mark.parametrize(
    "agent",
    [
        f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Chrome/140.0.0.0 Safari/537.36",
        f"Mozilla/5.0 (Linux; Android 10; K) {WEBKIT} Chrome/140.0.0.0 Mobile Safari/537.36",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Version/18.0 Safari/604.1",
        "Werkzeug/3.1.3",
        "testclient",
    ],
)
def test_browsers_and_the_frameworks_test_clients_are_not_bots(agent):
    assert not is_bot(agent)


def test_the_crawler_lists_own_examples_are_bots():
    entries = crawleruseragents.CRAWLER_USER_AGENTS_DATA
    examples = [agent for entry in entries for agent in entry["instances"][:1]]
    assert len(examples) > 100 and all(map(is_bot, examples))


def test_the_list_loads_in_an_ascii_locale():
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    code = "from wsdm_adapt.http import is_bot; assert is_bot('Googlebot/2.1')"
    subprocess.run([sys.executable, "-c", code], env=os.environ | ascii_locale, check=True)
