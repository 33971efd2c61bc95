"""Real proxies, started by a test."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.waiting import eventually, free_port

ROOT = Path(__file__).parents[2]
POLICY = json.loads((ROOT / "policies/grants.json").read_text())
SERVE = json.loads((ROOT / "policies/serve.json").read_text())
(CAPABILITY,) = SERVE["Web"]["${TS_CERT_DOMAIN}:443"]["Handlers"]["/"]["AcceptAppCaps"]

_NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; client_max_body_size 0;
    client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy; fastcgi_temp_path {folder}/fastcgi;
    uwsgi_temp_path {folder}/uwsgi; scgi_temp_path {folder}/scgi;
    proxy_http_version 1.1; proxy_request_buffering off; proxy_buffering off;
    {servers}
}}
"""
_SERVER = "server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {target}; {headers} }} }}"


def installed(name):
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")
    )


def device(login="", *sources, name="", funnel=False):
    """What Serve says of a device, under the policy that Brain ships. An empty header is one that it removes."""
    groups = [group for group, members in POLICY["groups"].items() if login in members]
    grants = [grant for grant in POLICY["grants"] if {*sources, *groups} & set(grant["src"])]
    values = [value for grant in grants for value in grant["app"][CAPABILITY]]
    return {
        "Tailscale-User-Login": login,
        "Tailscale-User-Name": name,
        "Tailscale-User-Profile-Pic": "",
        "Tailscale-Headers-Info": "",
        "Tailscale-App-Capabilities": json.dumps({CAPABILITY: values}) if values else "",
        "Tailscale-Funnel-Request": "?1" if funnel else "",
    }


@contextmanager
def like_serve(folder, server, devices):
    """nginx in the place of Tailscale Serve, with one port for each device. Yields their addresses."""
    path = server.settings.get("socket")
    forwarding = {
        "Host": "localhost" if path else "$http_host",
        "X-Forwarded-Host": "$http_host",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": "100.64.0.7",
    }
    ports = {name: free_port() for name in devices}
    servers = [
        _SERVER.format(
            port=ports[name],
            target=f"http://unix:{path}" if path else server.url,
            headers=" ".join(f"proxy_set_header {k} '{v}';" for k, v in (forwarding | headers).items()),
        )
        for name, headers in devices.items()
    ]
    (folder / "nginx.conf").write_text(_NGINX.format(folder=folder, servers="\n".join(servers)))
    with _running([installed("nginx"), "-c", folder / "nginx.conf"], *ports.values()):
        yield {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}


@contextmanager
def balancer(folder):
    """HAProxy with the configuration that Brain ships, for sockets in `folder`. Yields its address."""
    port, shipped = free_port(), (ROOT / "deploy/haproxy.cfg").read_text()
    here = shipped.replace("/run/brain", str(folder)).replace("bind :8788", f"bind 127.0.0.1:{port}")
    (folder / "haproxy.cfg").write_text(here)
    with _running([installed("haproxy"), "-f", folder / "haproxy.cfg"], port):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def _running(command, *ports):
    def listening(port):
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: all(map(listening, ports)))
            yield
        finally:
            process.terminate()
