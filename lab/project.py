"""Prints a clouds.yaml whose cloud `openstack` is a plain member of the project NAME, made if need be.

Every test on the lab calls this, so it speaks plain HTTP: importing the SDK costs seconds.
"""

import http.client
import json
import re
import sys
from typing import Any
from urllib.parse import urlencode

KEYSTONE = "127.0.0.1:15000"
PASSWORD = "lab"
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w./:-]*\w")


class Keystone:
    """A session as the lab's admin."""

    def __init__(self) -> None:
        self.headers = {"Content-Type": "application/json"}
        admin: dict[str, object] = {"name": "admin", "domain": {"id": "default"}}
        identity = {"methods": ["password"], "password": {"user": {**admin, "password": PASSWORD}}}
        reply = self.call(
            "POST", "auth/tokens?nocatalog", {"auth": {"identity": identity, "scope": {"project": admin}}}
        )
        self.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]

    def call(self, method: str, path: str, body: object = None) -> http.client.HTTPResponse:
        """Sends one request. A conflict is no error: it means that the thing is there already."""
        connection = http.client.HTTPConnection(KEYSTONE, timeout=120)
        try:
            connection.request(method, f"/v3/{path}", None if body is None else json.dumps(body), self.headers)
            reply = connection.getresponse()
        except OSError as error:
            sys.exit(f"lab: Keystone does not answer on {KEYSTONE} ({error}); run `lab up`")
        if reply.status >= 400 and reply.status != 409:
            sys.exit(f"lab: Keystone answered {reply.status} to {method} {path}: {reply.read().decode()}")
        return reply

    def find(self, kind: str, name: str) -> str:
        return str(json.load(self.call("GET", f"{kind}s?{urlencode({'name': name})}"))[f"{kind}s"][0]["id"])

    def ensure(self, kind: str, name: str, **fields: str) -> str:
        reply = self.call("POST", f"{kind}s", {kind: {"name": name, "domain_id": "default", **fields}})
        return self.find(kind, name) if reply.status == 409 else str(json.load(reply)[kind]["id"])


def cloud(name: str) -> dict[str, Any]:
    auth = {
        "auth_url": f"http://{KEYSTONE}/v3",
        "password": PASSWORD,
        "project_domain_name": "Default",
        "project_name": name,
        "user_domain_name": "Default",
        "username": name,
    }
    return {"auth": auth, "identity_api_version": 3, "region_name": "RegionOne"}


def print_yaml(mapping: dict[str, Any], indent: str = "") -> None:
    for key, value in mapping.items():
        if isinstance(value, dict):
            print(f"{indent}{key}:")
            print_yaml(value, indent + "  ")
        else:
            print(f"{indent}{key}: {scalar(value)}")


def scalar(value: object) -> str:
    """Quotes only what YAML could misread, so that the file stays easy to edit with sed."""
    text = str(value)
    return text if not isinstance(value, str) or PLAIN.fullmatch(text) else json.dumps(text)


def main(name: str) -> None:
    keystone = Keystone()
    project = keystone.ensure("project", name)
    user = keystone.ensure("user", name, password=PASSWORD)
    keystone.call("PUT", f"projects/{project}/users/{user}/roles/{keystone.find('role', 'member')}")
    print_yaml({"clouds": {"admin": cloud("admin"), "openstack": cloud(name)}})


if __name__ == "__main__":
    main(sys.argv[1])
