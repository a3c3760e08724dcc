"""What the parts of the planner do together: disk sums, several findings at once, reruns and roles alone."""

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import cann, facts
from ansible_collections.npuops.provision.plugins.plugin_utils.file_store import FileStore
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import refusal

from tests.unit.plan.hosts import (
    ARCHIVE,
    COMPOSE,
    DOCKER,
    DRIVER_RPM,
    FIRMWARE_RPM,
    GIB,
    IMAGE,
    MODEL,
    MODEL_FILES,
    SP4,
    example_plan,
)
from tests.unit.plan.tables import assert_findings, table

RESERVE = GIB // 2
MODEL_AND_IMAGE = sum(map(len, MODEL_FILES.values())) + 2 * 5000  # Loading needs the image twice.


def test_the_built_host_has_the_shape_of_the_real_facts(site):
    site.provisioned().plan()
    assert site.case.host.keys() == facts.HostFacts.__annotations__.keys()
    for part, values in site.case.host.items():
        if values is not None:
            shape = cann.Cann if part == "cann" else getattr(facts, part.title().replace("_", ""))
            assert values.keys() == shape.__annotations__.keys()
    assert site.host["docker"]["containers"][0].keys() == facts.Container.__annotations__.keys()


def test_the_example_has_nothing_to_report(tmp_path):
    assert example_plan(tmp_path)["findings"] == []


@pytest.mark.parametrize("emptied", [False, True], ids=["with its files", "with the files folder emptied"])
def test_a_provisioned_host_has_nothing_to_do(site, emptied):
    first = site.plan()
    site.provisioned().disk("/", 0).disk("/home", 0)
    plan = (site.no_files().no_disc() if emptied else site).plan()
    assert_findings(plan, ["warning model-kept: the host's earlier copy"] if emptied else [])
    assert not plan["npu_driver"]["has_work"]
    assert (plan["docker_engine"]["archive"], plan["docker_engine"]["compose"]) == (None, None)
    assert plan["packages"]["install"] == {role: [] for role in site.case.knowledge.packages}
    assert len(plan["models"]["deliveries"]) == (0 if emptied else 1)
    assert plan["vllm"] == {**first["vllm"], "images": []}
    assert not site.asked_mirrors


def test_everything_wrong_is_reported_together(site):
    site.kernel(SP4).cut(DRIVER_RPM).remove(COMPOSE).disk("/", GIB)
    site.service(max_modle_len=1).service("small", cards=[7, 8])
    codes = ["setting-unknown", "package-damaged", "kernel-incompatible", "package-missing", "headers-missing"]
    codes += ["card-shared", "port-shared", "card-missing", "disk-full"]
    assert_findings(site.plan(), [f"blocking {code}" for code in codes])
    text = refusal(site.case.findings.blocking)
    assert text.startswith("Preflight stopped this host, with 9 problems to fix.\n\n1. [setting-unknown] vllm_serv")
    assert text.count("\n   Fix: ") == 9


def test_a_files_folder_that_does_not_exist_is_named_as_such(site):
    site.no_files().folder.rmdir()
    missing = [*["package-missing"] * 4, "model-missing", "package-missing"]
    assert_findings(site.plan(), [f"blocking {code}: {site.folder} (no such folder)" for code in missing])


def test_an_earlier_folder_hides_a_later_ones_file(site, tmp_path):
    (tmp_path / "first").mkdir()
    (tmp_path / "first" / DOCKER).touch()
    store = FileStore([tmp_path / "first", site.folder], None)
    assert [each.path for each in store.of_kind("docker")] == [tmp_path / "first" / DOCKER]


def downloads(site):
    return sum((site.folder / name).stat().st_size for name in (DRIVER_RPM, FIRMWARE_RPM, DOCKER, ARCHIVE))


def two_names(site):
    return site.service(cards=0).service("b", cards=1, port=1, image=IMAGE.replace("quay.io", "mirror.example.org"))


@table(
    ("arrange", "mount", "needed"),
    {
        "the driver on the root": (lambda s: s, "/", lambda s: GIB),
        "all else on the large partition": (lambda s: s, "/home", lambda s: downloads(s) + MODEL_AND_IMAGE),
        "one filesystem for all": (
            lambda s: s.set(provision_data_dir="/data"),
            "/",
            lambda s: GIB + downloads(s) + MODEL_AND_IMAGE,
        ),
        "an adopted Docker's own root": (lambda s: s.driver().packaged_docker(), "/", lambda s: 10_000),
        "one image under two names counts once": (two_names, "/home", lambda s: downloads(s) + MODEL_AND_IMAGE),
        "only the model's changed files": (
            lambda s: s.provisioned().write(f"{MODEL}/tokenizer.json", b"{ }"),
            "/home",
            lambda s: 3,
        ),
        "not what a cut run has sent": (
            lambda s: s.stored(
                {"models/.qwen.partial/qwen/model.safetensors": 900, f"downloads/.{ARCHIVE}.partial/{ARCHIVE}": 50}
            ),
            "/home",
            lambda s: downloads(s) + MODEL_AND_IMAGE - 950,
        ),
    },
)
def test_disk_sums_to_the_byte(site, arrange, mount, needed):
    enough = needed(arrange(site)) + RESERVE
    assert_findings(site.disk(mount, enough).plan(), [])
    assert_findings(site.disk(mount, enough - 1).plan(), [f"blocking disk-full: {mount} has | provision_data_dir"])


def test_a_full_disk_quotes_the_numbers(site):
    words = "/ has 700 MiB free and needs 1.5 GiB: the installed driver 1.0 GiB, and 512 MiB to spare."
    assert_findings(site.disk("/", 700 * 2**20).plan(), [f"blocking disk-full: {words}"])


@pytest.mark.parametrize(
    ("role", "parts"),
    [
        ("os_repo", {"packages"}),
        ("toolchain", {"packages"}),
        ("npu_driver", {"npu_driver"}),
        ("docker_engine", {"docker_engine", "packages"}),
        ("models", {"models"}),
        ("vllm", {"hccn", "models", "vllm"}),
    ],
)
def test_a_role_alone_plans_only_its_own_work(site, role, parts):
    plan = site.provisioned().only(role).plan()
    assert_findings(plan, [])
    assert plan.keys() == {*parts, "board", "findings", "scrape_targets"}


def test_a_role_alone_is_not_stopped_by_other_roles_troubles(site):
    site.pci("d802", 0).kernel(SP4).remove(DOCKER).service(prot=1).set(npu_driver_wait="soon")
    assert_findings(site.only("models").plan(), [])


def test_vllm_alone_names_the_roles_that_must_come_first(site):
    expected = [
        "driver-not-working: npu-smi is not installed | npu_driver role",
        "docker-not-working: docker_engine role",
    ]
    assert_findings(site.only("models", "vllm").plan(), [f"blocking {each}" for each in expected])


def test_no_services_need_no_image(site):
    plan = site.set(vllm_services={}).remove(ARCHIVE).plan()
    assert_findings(plan, [])
    assert (plan["vllm"]["services"], plan["vllm"]["images"], plan["vllm"]["openings"]) == ([], [], [])
