"""Text as Windows' editors and shells save it."""

import json

import pytest
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.plugin_utils import targets_file

from tests.unit.parsers.readers import JSON, READERS, TEXT

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line break": lambda text: text.rstrip("\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}
PLAIN, MARKED, WIDE = ("CRLF", "no last line break"), ("BOM", "Notepad"), ("PowerShell", "UTF-16 BE")
# These pass through the operator's own computer.
CARRIED = ("YAML", "checksum", "Packages", "manifest", "tunnel credentials", "npu-smi info", "npu-smi board")
# Programs on Linux read these too, and set their form.
PLAIN_ONLY = ("config.json", "image manifest", "hccn.conf", "grub.cfg")
CASES = [
    *((name, form) for name in (*JSON, *TEXT) for form in PLAIN if (name, form) != ("YAML", "no last line break")),
    *((name, form) for name in (*JSON, *TEXT) for form in MARKED if name not in (*PLAIN_ONLY, "a service's log")),
    *((name, form) for name in CARRIED for form in WIDE),
]


def read(name, folder, form):
    return READERS[name].read(folder, FORMS[form](READERS[name].sample.decode()))


@pytest.mark.parametrize(("name", "form"), CASES)
def test_a_saved_form_reads_as_the_clean_one(tmp_path, name, form):
    clean = READERS[name].read(tmp_path, READERS[name].sample)
    assert clean
    found = read(name, tmp_path, form)
    if name == "Packages":  # It keeps the index's text.
        found, clean = found.files, clean.files
    assert found == clean


@pytest.mark.parametrize("form", [*MARKED, *WIDE])
def test_a_models_json_with_a_mark_is_refused_as_its_loader_would(tmp_path, form):
    with pytest.raises(ProvisionError, match=r"byte-order mark.*Save it as plain UTF-8"):
        read("config.json", tmp_path, form)


def test_scrape_targets_lose_their_mark(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    file, others = tmp_path / "targets.json", [{"targets": ["a:1"]}]
    file.write_bytes(FORMS["Notepad"](json.dumps(others)))
    targets_file.update(Changes(check_mode=False), file, targets_file.Host("b", "10.0.0.1", {}), ["b"])
    assert json.loads(file.read_text("ascii")) == others
