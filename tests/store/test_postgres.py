import socket

import psycopg

from tests.support.clients import Browser
from tests.support.sites import make_site, run, stored_trails

URLS = ["/", "/a", "/b"]


def test_the_sites_own_tables_are_left_alone(tmp_path, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE sessions AS SELECT 'theirs' AS whose")
        config = make_site(tmp_path, URLS, f'[store]\nurl = "{url}"', sessions=[["/", "/a"]])
        assert stored_trails(config) == [["/", "/a"]]
        assert connection.execute("SELECT * FROM sessions").fetchall() == [("theirs",)]


def test_an_error_names_the_database_but_not_the_password(tmp_path, postgres):
    config = make_site(tmp_path, URLS, f'[store]\nurl = "{postgres.url("absent")}"')
    message = run("report", "-c", config, exit_code=1).stderr
    assert 'database "absent" does not exist' in message
    assert "hunter2" not in message


def test_a_malformed_url_is_not_repeated(tmp_path):
    config = make_site(tmp_path, URLS, '[store]\nurl = "postgresql://me:hunter%zz@127.0.0.1/x"')
    message = run("report", "-c", config, exit_code=1).stderr
    assert "URL cannot be read" in message
    assert "hunter" not in message


def test_a_host_starts_though_the_server_never_answers(tmp_path, worker, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://owner@127.0.0.1:{silent.getsockname()[1]}/site"
        site = worker(make_site(tmp_path, URLS, f'[store]\nurl = "{url}"'))
        assert Browser(site).get("/").links
    assert "timeout expired" in caplog.text
