import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import httpx

from tests.support.sites import run


def test_the_demo_serves_a_block_at_once_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("WSDM_ADAPT_STORE_URL", str(tmp_path / "a-real-site.db"))
    program = [sys.executable, "-c", "from wsdm_adapt.cli.main import main; main()"]
    with subprocess.Popen(
        [*program, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            greeting = "".join(demo.stdout.readline() for _ in range(5))
            config = Path(re.search("-c (.*)", greeting)[1])
            assert "simulated" in greeting and config.exists()
            with urlopen(re.search(r"http://127\.0\.0\.1:\S+", greeting)[0]) as reply:
                assert b'<nav class="wsdm-adapt"' in reply.read()
            address, password = re.search(r"(\S+) with the password (\S+)", greeting).groups()
            with httpx.Client(follow_redirects=True, trust_env=False) as owner:
                csrf = re.search('"csrf" value="(.*?)"', owner.get(address).text)[1]
                form = {"csrf": csrf, "password": password}
                assert "<h1>Overview" in owner.post(f"{address}/login", data=form).text
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not config.parent.exists() and not any(tmp_path.iterdir())


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("demo", "--port", taken.getsockname()[1], exit_code=1)
    assert "already in use. Try another --port" in result.stderr
