"""The console as it is deployed: under uvicorn, on PostgreSQL, behind nginx with HTTPS."""

import subprocess

from tests.support.console import CONSOLE, PASSWORD, SCREENS, set_password
from tests.support.servers import HOST, new_tab, nginx, uvicorn  # noqa: F401
from tests.support.sites import import_trails, make_site

APP = """
from wsdm_adapt_asgi import ASGIMiddleware

async def pages(scope, receive, send):
    if scope["type"] == "http":
        headers = [(b"content-type", b"text/html")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        body = f"<!doctype html><title>{scope['path']}</title><main><p>Words.</p></main>"
        await send({"type": "http.response.body", "body": body.encode()})

app = ASGIMiddleware(pages, "adapt.toml")
"""
# It passes neither the Host nor the port on, as is nginx's default.
PROXY = """server {
    listen {port} ssl;
    ssl_certificate FOLDER/cert.pem;
    ssl_certificate_key FOLDER/key.pem;
    location / { proxy_pass ORIGIN; proxy_set_header X-Forwarded-Proto $scheme; }
}"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    " -keyout key.pem -out cert.pem"
)


def test_an_owner_signs_in_edits_and_signs_out(new_tab, postgres, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("WSDM_ADAPT_STORE_URL", postgres.new_database())
    config = make_site(tmp_path, ["/", "/a", "/b"])
    import_trails(config, [["/", "/a", "/b"]] * 3)
    set_password(config)
    (tmp_path / "host.py").write_text(APP)
    subprocess.run(CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
    with uvicorn(tmp_path, "host:app", "--no-proxy-headers") as app:
        http = PROXY.replace("FOLDER", str(tmp_path)).replace("ORIGIN", app.origin)
        with nginx(tmp_path / "nginx", http) as proxy:
            origin, tab = f"https://{HOST}:{proxy.port}", new_tab(ignore_https_errors=True)
            tab.goto(f"{origin}{CONSOLE}/pages")
            tab.fill("#password", PASSWORD)
            tab.click("text='Sign in'")
            tab.wait_for_url(f"{origin}{CONSOLE}/pages")
            assert [cookie["secure"] for cookie in tab.context.cookies()] == [True, True]
            for path in SCREENS:
                assert tab.goto(origin + CONSOLE + path).status == 200, path

            tab.goto(f"{origin}{CONSOLE}/policy")
            tab.fill("[name=text]", 'when load do x := node("/gone")')
            tab.wait_for_selector("#verdict :text('there is no node')")
            tab.fill("[name=text]", "when load do x := 1")
            tab.click("text='Activate'")
            tab.wait_for_selector("text=is now in force")
            tab.goto(f"{origin}{CONSOLE}/pages?page=/b")
            tab.click("text='Pin'")
            tab.wait_for_selector("#edits")
            tab.goto(f"{origin}/")
            assert tab.get_attribute(".wsdm-adapt a", "href") == "/b"

            tab.goto(origin + CONSOLE)
            tab.click("text='Sign out'")
            tab.wait_for_selector("#password")
            tab.close()
