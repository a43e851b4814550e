"""Measures a running osgitops daemon: how soon a push reaches Neutron, and what an idle pass costs the cloud."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import requests
import yaml

import estate
from estate import Estate
from labproject import Project
from tap import Request

SECRET = "bench"
IDLE_INTERVAL = 15
IDLE_PASSES = 3


def wait_for(what: str, done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not done():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.02)


def makes_rule(request: Request) -> bool:
    return request.writes and request.path.endswith("/security-group-rules") and request.answered > 0


def marks_pass(request: Request) -> bool:
    """Each pass lists the routers once, and the estate has only one page of them."""
    return request.path.startswith("/v2.0/routers")


class Daemon:
    """Takes over the estate that `osgitops apply` has made in a project, from a repository of its own."""

    def __init__(self, project: Project, applied: Estate) -> None:
        self.project = project
        self.log = project.tap.log
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        (project.dir / "secret").write_text(SECRET)
        project.run("git", "init", "--bare", "--initial-branch=main", "remote.git")
        project.run("git", "init", "--initial-branch=main", "manifests")
        self.commit(applied)

    def commit(self, e: Estate) -> None:
        (self.project.dir / "manifests/estate.yaml").write_text(yaml.safe_dump_all(estate.manifests(e)))
        git = ("git", "-C", "manifests", "-c", "user.name=bench", "-c", "user.email=bench@example.org")
        self.project.run(*git, "add", ".")
        self.project.run(*git, "commit", "--message=Change the estate")
        self.project.run(*git, "push", "../remote.git", "main")

    @contextmanager
    def running(self, *flags: str) -> Iterator[None]:
        """Runs the daemon, which has finished its first pass when the block begins."""
        command = ["osgitops", "run", "--repo", str(self.project.dir / "remote.git"), "--git-interval=1h"]
        command += ["--listen", self.address, "--webhook-secret-file=secret", *flags]
        self.log.clear()
        with (self.project.dir / "daemon.log").open("a") as output:
            process = subprocess.Popen(command, cwd=self.project.dir, env=self.project.env, stderr=output)
        try:
            self.wait_for_quiet()
            yield
        finally:
            process.terminate()
            process.wait()

    def wait_for_quiet(self) -> None:
        def quiet() -> bool:
            answers = [request.answered for request in self.log]
            return any(map(marks_pass, self.log)) and all(answers) and time.monotonic() - max(answers) > 2

        wait_for("the end of a pass", quiet)

    def push(self, e: Estate) -> tuple[float, int]:
        """Seconds and requests from the webhook of a push that adds a rule until Neutron has made it."""
        with self.running("--interval=1h"):
            self.commit(e)
            self.log.clear()
            start = time.monotonic()
            hook = requests.post(f"http://{self.address}/webhook", headers={"X-Gitlab-Token": SECRET}, timeout=10)
            hook.raise_for_status()
            wait_for("the rule", lambda: any(map(makes_rule, self.log)))
            made = next(filter(makes_rule, self.log))
            count = sum(request.at <= made.at for request in self.log)
            self.wait_for_quiet()
        return made.answered - start, count

    def idle(self, *flags: str) -> tuple[float, int]:
        """The seconds that the cloud spends on an idle pass, when it gets one request at a time, and the requests."""
        with self.running(f"--interval={IDLE_INTERVAL}s", *flags), self.project.tap.one_at_a_time():
            self.log.clear()
            self.wait_for_quiet()  # with --full-interval, the second pass lists the servers for those that follow
            self.log.clear()
            wait_for("idle passes", lambda: sum(map(marks_pass, self.log)) >= IDLE_PASSES)
            self.wait_for_quiet()
            if any(request.writes for request in self.log):
                raise SystemExit("an idle pass wrote to the cloud")
            return sum(request.took for request in self.log) / IDLE_PASSES, len(self.log) // IDLE_PASSES
