from hypothesis import given, settings
from hypothesis import strategies as st

from wsdm_adapt.http.clients import Client, ClientReader

FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
VALUES = {
    "host": ["a.test", "b.test"],
    "x-forwarded-host": ["c.test"],
    "x-forwarded-proto": ["https", "http"],
    "user-agent": [FIREFOX, "Googlebot/2.1", FIREFOX + " " * 2000],
    "accept": ["text/html", "*/*"],
    "sec-fetch-dest": ["document", "empty", "iframe"],
    "sec-fetch-mode": ["navigate", "cors"],
    "sec-purpose": ["prefetch"],
    "x-moz": ["prefetch", "other"],
    "x-requested-with": ["XMLHttpRequest", "com.example.app"],
    "hx-request": ["true"],
    "hx-boosted": ["true", "false"],
    "hx-history-restore-request": ["true"],
    "turbo-frame": ["one", "two"],
    "cf-ray": ["1", "2"],
    "sec-gpc": ["1", "0"],
    "dnt": ["1", "0"],
    "hx-preloaded": ["true"],
    "x-turbo-request-id": ["1", "2"],
    "accept-language": ["en", "nl"],
    "upgrade-insecure-requests": ["1"],
    "x-varnish": ["1", "2"],
    "x-request-id": ["1", "2"],
}
HEADERS = st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in VALUES.items()})


@settings(max_examples=150)
@given(HEADERS, st.sampled_from([(name, value) for name in VALUES for value in VALUES[name]]))
def test_a_remembered_client_never_stands_in_for_one_that_differs(fields, change):
    reader = ClientReader(str.lower, str)
    for each in fields, fields | dict([change]), fields:
        shouted = {name.upper(): value for name, value in each.items()}
        assert vars(reader.read(shouted)) == vars(Client(each))
