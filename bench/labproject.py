"""A new project on the lab, which a tool reaches through a tap."""

import os
import subprocess
import tempfile
from pathlib import Path

import openstack
import yaml

from tap import Tap

LAB = Path(__file__).resolve().parent.parent / "lab" / "lab"


class Project:
    """A new lab project. Tools reach it through the tap; `cloud` reaches it directly."""

    def __init__(self, prefix: str, latency: float = 0.0) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix=f"{prefix}-"))
        self.tap = Tap(latency)
        clouds = subprocess.check_output([LAB, "project", self.dir.name])
        (self.dir / "clouds.yaml").write_bytes(self.tap.rewrite(clouds))
        settings = yaml.safe_load(clouds)["clouds"]["openstack"]
        self.cloud = openstack.connect(load_yaml_config=False, load_envvars=False, **settings)
        self.env = {**os.environ, "OS_CLIENT_CONFIG_FILE": str(self.dir / "clouds.yaml"), "OS_CLOUD": "openstack"}

    def run(self, *command: str) -> None:
        done = subprocess.run(command, cwd=self.dir, env=self.env, capture_output=True, text=True, timeout=3000)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}: exit {done.returncode}\n{done.stdout[-1500:]}{done.stderr[-1500:]}")

    def offered(self) -> tuple[str, str, str]:
        c = self.cloud
        return (
            c.network.find_network("public").id,
            c.image.find_image("debian-12").id,
            c.compute.find_flavor("m1.tiny").id,
        )

    def census(self) -> tuple[int, ...]:
        """Active servers, attached volumes, bound floating IPs, TCP rules and pool members."""
        c = self.cloud
        return (
            sum(s.status == "ACTIVE" for s in c.compute.servers()),
            sum(v.status == "in-use" for v in c.block_storage.volumes()),
            sum(bool(ip.port_id) for ip in c.network.ips()),
            sum(r.protocol == "tcp" for r in c.network.security_group_rules()),
            sum(len(p.members) for p in c.load_balancer.pools()),
        )
