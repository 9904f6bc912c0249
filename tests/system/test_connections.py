"""Every connection that the product makes, as the kernel sees them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from phmodels.settings import Training
from phmodels.text.encoder import Encoder
from pipelines.domains import DOMAINS
from pipelines.home import Home
from tests.support.homes import PHFLOW
from tests.support.small import OLD, SETTINGS, champion, drop

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not shutil.which("strace"), reason="needs strace on the PATH"),
]


def addresses(command, record):
    """Of every connection and datagram, name look-ups included."""
    trace = ["strace", "-fqq", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    done = subprocess.run([*trace, "-o", record, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', record.read_text()))


def test_the_record_shows_a_connection(tmp_path):
    script = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert addresses([sys.executable, "-c", script], tmp_path / "record") == {"127.0.0.1"}


def test_the_demo_and_an_offline_refresh_connect_to_nothing(tmp_path):
    for encoder in set(
        re.findall(
            r"sentence-transformers/[\w-]+", str([d.demo_settings for d in DOMAINS.values()])
        )
    ):
        Encoder(Path(encoder), Training(), 128)  # downloads it, if this is the first time
    assert addresses([PHFLOW, "demo", "--home", tmp_path], tmp_path / "demo.txt") == set()
    assert len(list(Home(tmp_path / "demo").root.glob("reports/*.html"))) >= len(DOMAINS)

    home = Home(tmp_path / "real")
    drop(home, OLD).settings_file.write_text(SETTINGS.replace("offline = true", ""))
    refresh = [PHFLOW, "refresh", "--offline", "--home", home.root]
    assert addresses(refresh, tmp_path / "refresh.txt") == set()
    assert champion(home)
