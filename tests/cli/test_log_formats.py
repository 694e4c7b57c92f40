"""Each server's own log, bare and wrapped, gives the same view."""

import json

import pytest

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.logs import Dropped, LogParser, LogScan

IP, URL = "203.0.113.9", "/caf%C3%A9?id=2"
PATH, QUERY = URL.split("?")
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
UNIX, ISO, LOCAL = 1_711_893_900, "2024-03-31T14:05:00.000000Z", "[31/Mar/2024:14:05:00 +0000]"
WHOLE = f"https://example.com:443{URL}"
COMMON = f'- - {LOCAL} "GET {URL} HTTP/1.1" 200 512'
COMBINED = f'{IP} {COMMON} "-" "{AGENT}"'
BALANCED = f'{ISO} web {IP}:2817 10.0.0.1:80 0.1 0.1 0.1 200 200 0 29 "GET {WHOLE} HTTP/1.1"'
ROUTED = f'at=info method=GET path="{URL}" host=example.com fwd="{IP},10.1.1.1" status=200'
CADDY = {
    "request": {
        "remote_ip": "162.158.0.1",
        "method": "GET",
        "uri": URL,
        "headers": {"User-Agent": [AGENT], "Cf-Connecting-Ip": [IP]},
    },
    "status": 200,
    "resp_headers": {"Date": ["Sun, 31 Mar 2024 14:05:00 GMT"]},
}
GOOGLE = {
    "httpRequest": {"requestMethod": "GET", "requestUrl": WHOLE, "status": 200, "remoteIp": IP},
    "timestamp": ISO,
}
AZURE = {"httpMethod": "GET", "clientIp": IP, "userAgent": AGENT}
FRONT_DOOR = {"time": ISO, "properties": AZURE | {"requestUri": WHOLE, "httpStatusCode": "200"}}
FASTLY = {"timestamp": ISO, "client_ip": IP, "url": URL, "response_status": 200}

LOGS = {
    "combined": COMBINED,
    "nginx behind a CDN": f'198.51.100.1 {COMMON} "-" "{AGENT}" "{IP}"',
    "nginx with its upstream": f'{COMBINED} "198.51.100.1:8000"',
    "traefik": f'{IP} {COMMON} "-" "-" 7 "web@docker" "http://172.18.0.3:8000" 2ms',
    "traefik json": json.dumps(
        {"ClientHost": IP, "DownstreamStatus": 200, "RequestPath": URL, "StartUTC": ISO}
    ),
    "caddy": json.dumps({"level": "info", "ts": UNIX + 0.0} | CADDY),
    "caddy console": "2024/03/31 14:05:00.000\t\x1b[34mINFO\x1b[0m\thttp.log.access.log0"
    f"\thandled request\t{json.dumps(CADDY)}",
    "alb": f'h2 {BALANCED} "{AGENT}" - - arn:aws:x "Root=1-5" "example.com"',
    "elb": f'{BALANCED} "{AGENT}" - -',
    "s3": f'79a5 site {LOCAL} {IP} - 3E57 WEBSITE.GET.OBJECT key "GET {URL} HTTP/1.1" 200 - 5 5 7 -'
    f' "-" "{AGENT}" - s9lz',
    "cloudfront": "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs-method cs-uri-stem"
    " sc-status cs(User-Agent) cs-uri-query x-forwarded-for\n2024-03-31\t14:05:00\tAMS1"
    f"\t{IP}\tGET\t{PATH.replace('%', '%25')}\t200\t{AGENT.replace(' ', '%20')}\t{QUERY}\t-",
    "iis": "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent)"
    f" sc-status\n2024-03-31 14:05:00 ::1 GET {PATH} {QUERY} {IP} {AGENT.replace(' ', '+')} 200",
    "google": json.dumps(GOOGLE),
    "front door": json.dumps(FRONT_DOOR),
    "application gateway": json.dumps(
        {
            "timeStamp": ISO,
            "properties": AZURE
            | {"originalRequestUriWithArgs": URL, "requestUri": "/rewritten", "httpStatus": 200},
        }
    ),
    "cloudflare": json.dumps(
        {"ClientIP": IP, "ClientRequestURI": URL, "EdgeStartTimestamp": UNIX * 10**9}
    ),
    "fastly": "\n".join(
        f"<134>{ISO} cache-ams1 logs[7]: {json.dumps(FASTLY | {'fastly_is_edge': is_edge})}"
        for is_edge in (True, False)
    ),
    "heroku": f"{ISO} heroku[router]: {ROUTED}\n{ISO} app[web.1]: 10.1.1.1 {COMMON}",
    "heroku drain": f"241 <158>1 {ISO} host heroku router - {ROUTED}",
    "uvicorn": f'{ISO} INFO:     {IP}:5000 - "GET {URL} HTTP/1.1" 200 OK',
    "csv": f'TimeGenerated [UTC],clientIP_s,URL,User agent\n"3/31/2024, 2:05:00.000 PM",{IP},{URL}'
    f',"{AGENT}"',
    "tsv": f"Date\tTime\tIP\tPath\tStatus\n2024-03-31\t14:05:00\t{IP}\t{URL}\t200",
}
EXPORTS = {
    "gcloud": json.dumps([GOOGLE], indent=2),
    "one line": json.dumps([GOOGLE]),
    "event hub": json.dumps({"records": [FRONT_DOOR]}, indent=4),
}
WRAPPERS = {
    "bare": lambda line: line,
    "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": ISO}),
    "compose": lambda line: f"web-1  | {ISO} {line}",
    "kubernetes": lambda line: f"{ISO} stdout F {line}",
    "short": lambda line: f"Mar 31 14:05:00 box nginx[81]: {line}",
    "short-iso": lambda line: f"2024-03-31T16:05:00+0200 box web[81]: {line}",
    "short-full": lambda line: f"Sun 2024-03-31 14:05:00 UTC box web.service[81]: {line}",
    "short-monotonic": lambda line: f"[  812.000001] box web[81]: {line}",
    "short-unix": lambda line: f"{UNIX}.000000 box web[81]: {line}",
    "export": lambda line: f"__CURSOR=s=1\n_PID=81\nMESSAGE={line}\n",
    "verbose": lambda line: f"Sun 2024-03-31 14:05:00.000000 UTC [s=1;i=2]\n    MESSAGE={line}",
    "json-sse": lambda line: f"data: {json.dumps({'MESSAGE': line})}\n",
    "json": lambda line: json.dumps({"MESSAGE": list(line.encode()), "_PID": "81"}),
    "json-pretty": lambda line: json.dumps({"MESSAGE": line}, indent="\t"),
    "json-seq": lambda line: "\x1e" + json.dumps({"MESSAGE": line}),
}


def scanned(folder, text, log_format=None):
    (folder / "log").write_text(text + "\n")
    scan = LogScan(LogParser(log_format, None), lambda host, url: 7 if url == URL else -1)
    scan.read(InputFile(str(folder / "log")))
    return scan


def assert_is_the_view(scan, name):
    assert (list(scan.page), list(scan.time)) == ([7], [UNIX * 10**6]), name
    assert list(scan.clients) in ([(IP, AGENT)], [(IP, "")]), name
    assert set(scan.dropped) <= {Dropped.NO_REQUEST}, name


@pytest.mark.parametrize("name", LOGS)
def test_a_default_format_needs_no_option_in_any_wrapper(tmp_path, name):
    for wrapper, wrap in WRAPPERS.items():
        text = "\n".join(map(wrap, LOGS[name].split("\n")))
        assert_is_the_view(scanned(tmp_path, text), wrapper)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_list_in_json_is_read_member_by_member(tmp_path, name):
    assert_is_the_view(scanned(tmp_path, EXPORTS[name]), name)


@pytest.mark.parametrize("end", ["", "}"])
def test_a_stray_brace_costs_no_request(tmp_path, end):
    scan = scanned(tmp_path, f"{{\n\n{COMBINED}\n{COMBINED}\n{end}")
    assert list(scan.page) == [7, 7]


@pytest.mark.parametrize("wrapper", ["docker", "short", "json"])
def test_a_format_string_applies_within_a_wrapper_and_among_other_output(tmp_path, wrapper):
    lines = ["Starting", "Listening", f"{UNIX}|{IP}|{URL}"]
    text = "\n".join(map(WRAPPERS[wrapper], lines))
    scan = scanned(tmp_path, text, "$msec|$remote_addr|$request_uri")
    assert_is_the_view(scan, wrapper)
    assert scan.dropped == {Dropped.NO_REQUEST: 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"time,url\n{ISO},/", "lacks the visitor's address"),
        (f'INFO:     {IP}:5000 - "GET / HTTP/1.1" 200 OK', "lacks the time"),
        (f"time,ip,url\n01/02/2024 10:00,{IP},{URL}", "line 2: .* --date-order"),
        (f"date,ip,url\n2024-03-31,{IP},{URL}", "cannot be read"),
    ],
)
def test_a_log_that_leaves_a_view_in_doubt_is_refused(tmp_path, text, message):
    with pytest.raises(AdaptError, match=message):
        scanned(tmp_path, text)
