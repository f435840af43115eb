"""The manual's links lead somewhere, and its commands are ones that mqadmin takes."""

import re
import shlex
import subprocess

from harness.paths import ROOT, binary

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_has_its_file_and_its_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def test_mqadmin_takes_the_flags_of_every_example():
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"^(?: {4}|\$ |build/bin/)?mqadmin (\w.*?)(?: +# .*)?$", text, re.M)
    assert len(examples) > 40
    refused = {}
    for example in examples:
        # After `help`, flags are checked and nothing runs.
        command = [binary("mqadmin"), "help", *shlex.split(example)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            refused[example] = result.stderr
    assert refused == {}
