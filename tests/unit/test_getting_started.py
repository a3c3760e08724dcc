"""The settings that docs/getting-started.md offers for copying."""

import configparser
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def settings(text):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {(section, *setting) for section in parser.sections() for setting in parser.items(section)}


def test_they_are_the_clones():
    offered = settings(re.search(r"```ini\n(.*?)```", (ROOT / "docs/getting-started.md").read_text(), re.DOTALL)[1])
    assert offered
    assert offered <= settings((ROOT / "ansible.cfg").read_text())
