"""docs/compatibility.md, against the tables and against what the daemons answer."""

import os
import re
import subprocess

import pytest

from harness.codes import Request, Result
from harness.paths import ROOT, binary

pytestmark = pytest.mark.crocket_only


@pytest.fixture(scope="module")
def generated():
    return subprocess.check_output(
        ROOT / "tools" / "compatibility-doc",
        env={**os.environ, "CROCKET_BIN": str(binary("mqbroker").parent)},
        text=True,
    )


def test_the_page_is_current(generated):
    assert (ROOT / "docs" / "compatibility.md").read_text() == generated, (
        "run tools/compatibility-doc > docs/compatibility.md"
    )


def test_the_daemons_answer_each_request_as_the_page_says(generated, namesrv, client):
    rows = re.findall(r"^\| (\d+) \| `\w+` \| (.*) \| .* \| (.*) \|$", generated, re.MULTILINE)
    assert {int(code) for code, _, _ in rows} == set(Request)
    for name, connection in {"mqbroker": client, "mqnamesrv": namesrv.connect()}.items():
        for code, served_by, note in rows:
            reply = connection.call(int(code))
            refused = reply.remark.startswith(f" request type {code} not supported")
            assert refused == (name not in served_by), (name, code, reply)
            if note.startswith("Not supported"):
                assert reply.code == Result.REQUEST_CODE_NOT_SUPPORTED
                assert reply.remark.endswith(note.removeprefix("Not supported"))
            if note.startswith("Succeeds") and not refused:
                assert note.endswith(reply.ok().remark)
