"""Follows a Dockerfile's instructions in a folder, which stands for the image's root."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

REPOSITORY = Path(__file__).parents[2]
IMAGE_PATH = re.compile(r"(?<![\w/.])/(?=(opt|src|data|var)\b)")


class Replay:
    def __init__(self, folder, **arguments):
        self.root, self._arguments = folder / "root", arguments
        self._stage = None

    def build(self):
        text = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", "")
        for line in text.splitlines():
            if line and not line.startswith("#"):
                instruction, rest = line.split(maxsplit=1)
                # An instruction that is not handled here fails the replay.
                getattr(self, f"_{instruction.lower()}")(IMAGE_PATH.sub(f"{self.root}/", rest))

    def start(self, command, **options):
        """As the current user, who has none of this machine's variables unless it is root."""
        env = self.env if self.user else os.environ | self.env
        return subprocess.Popen(command, env=env, cwd=self.cwd, **self.user, **options)

    def succeeds(self, script, **options):
        return self.start(["sh", "-c", script], **options).wait() == 0

    def _from(self, rest):
        if self._stage:
            self.root.rename(self.root.with_name(self._stage))
        self.root.mkdir()
        self._stage, self.cwd, self.user = rest.split()[-1], self.root, {}
        # conda-forge's build of the same Python stands for the base image.
        version = re.match(r"python:([\d.]+)", rest)[1]
        if not (base := self.root.with_name(f"python-{version}")).exists():
            create = ["micromamba", "create", "-q", "-y", "-p", base, "-c", "conda-forge"]
            subprocess.run([*create, f"python={version}", "pip"], check=True)
        self.env = {"PATH": f"{base}/bin:/usr/bin:/bin"}

    def _arg(self, rest):
        name, default = shlex.split(rest)[0].split("=")
        self.env[name] = self._arguments.get(name, default)

    def _env(self, rest):
        self.env |= dict(p.split("=") for p in shlex.split(Template(rest).substitute(self.env)))

    def _workdir(self, rest):
        self.cwd = Path(rest)
        self.cwd.mkdir(exist_ok=True)

    def _copy(self, rest):
        if rest == ". .":
            rules = (REPOSITORY / ".dockerignore").read_text().splitlines()
            source, target = REPOSITORY, self.cwd
            names = ["--exclude=__pycache__", *(r[1:] for r in rules if r.startswith("!"))]
        else:
            stage, source, target = rest.removeprefix("--from=").split()
            source = self.root.with_name(stage) / Path(source).relative_to(self.root)
            target, names = Path(target), ["."]
            target.mkdir(parents=True)
        # Through tar, which cuts file times to whole seconds as an image's layers do.
        script = f"tar -cC {source} {' '.join(names)} | tar -xC {target}"
        subprocess.run(["bash", "-o", "pipefail", "-c", script], check=True)
        if source != REPOSITORY:
            shutil.rmtree(source)

    def _run(self, rest):
        assert self.succeeds(rest), rest

    def _user(self, rest):
        user, group = map(int, rest.split(":"))
        self.user = {"user": user, "group": group, "extra_groups": []}

    def _volume(self, rest):
        self.volume = Path(rest)

    def _expose(self, rest):
        self.port = rest

    def _healthcheck(self, rest):
        self.health_check = rest.partition("CMD ")[2]

    def _cmd(self, rest):
        self.command = json.loads(rest)
