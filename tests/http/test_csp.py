import pytest

from wsdm_adapt.http.csp import script_nonce


@pytest.mark.parametrize(
    ("policies", "nonce"),
    [
        ("", ""),
        ("frame-ancestors 'none'; upgrade-insecure-requests", ""),
        ("default-src 'self'", ""),
        ("Default-Src 'SELF';", ""),
        ("default-src https:", ""),
        ("default-src https://example.com/", ""),
        ("default-src 'none'; script-src 'self' 'nonce-a'; connect-src 'self'", ""),
        ("script-src 'nonce-aB+/='", "aB+/="),
        ("script-src 'self' 'nonce-a' 'strict-dynamic'", "a"),
        ("script-src 'nonce-a' 'nonce-b', script-src 'nonce-b'", "b"),
        ("script-src 'nonce-a', script-src 'nonce-b'", None),
        ("script-src 'self' 'sha256-a' 'strict-dynamic'", None),
        ("script-src 'self'; script-src-elem 'none'", None),
        ("script-src 'self'; script-src-elem", None),
        ("script-src 'none'; script-src 'self'", None),
        ("default-src 'none'; script-src 'self'", None),
        ("default-src 'self', script-src https://cdn.test", None),
        ("script-src 'nonce-\"><b'", None),
    ],
)
def test_what_a_policy_asks_of_our_script(policies, nonce):
    assert script_nonce(policies, "example.com") == nonce
