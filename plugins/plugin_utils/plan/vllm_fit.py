# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a vLLM service's model suits its cards and its image."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...module_utils.model_check import ModelReport
from ...module_utils.records import Container
from .. import compose
from ..command_line import flags_given
from ..findings import BLOCKING, WARNING, Findings
from ..fit import verdict
from ..fit.architecture import Architecture
from ..fit.flags import tokens
from ..fit.layout import DATA
from ..fit.memory import Card, Deployment
from ..fit.quantization import judge_quantization
from ..fit.verdict import FITS, REFUSED, TIGHT, UNKNOWN, Fit
from ..knowledge import Chip, Knowledge
from ..vllm_service import Service
from .case import Case, Plan
from .hardware import chips_by_card

_OWN_TOKENIZER = ("tokenizer", "skip-tokenizer-init")


def settle(case: Case, service: Service, model: Plan, image: str | None, running: Container | None) -> Service:
    """Judges the service, and gives it back with a tensor parallel size that its model allows."""
    report: ModelReport = model["report"]
    architecture = Architecture(report["config"], case.knowledge.vllm.architectures)
    service = _with_spread_experts(service, architecture)

    def is_running() -> bool:
        return bool(running and model["is_on_host"] and _runs_as(running, service, model["path"], image))

    if not is_running():
        service = _with_widest_split(service, architecture)
    _judge_idle_cards(case, service, architecture)
    chips = chips_by_card(case)
    measured = [size for card in service.cards if (size := chips.get(card, {}).get("memory_total_mb"))]
    judge = _Judge(service, report, architecture, case.knowledge, case.findings, is_running())
    judge.judge(image, case.chip, measured, 0 if service.spread else case.chip_count)
    return service


def judge_unseen(
    service: Service,
    report: ModelReport,
    image: str | None,
    chip: Chip | None,
    knowledge: Knowledge,
    findings: Findings,
) -> None:
    """For a host of which only the chip's family is known."""
    architecture = Architecture(report["config"], knowledge.vllm.architectures)
    judge = _Judge(_with_widest_split(service, architecture), report, architecture, knowledge, findings)
    judge.judge(image, chip, measured=(), chip_count=0)


def _with_widest_split(service: Service, model: Architecture) -> Service:
    if not service.picks_tensor_parallel:
        return service
    return replace(service, tensor_parallel=verdict.widest_split(model, service.flags, len(service.cards)))


def _with_spread_experts(service: Service, model: Architecture) -> Service:
    """vLLM refuses the flag for a dense model, of which each replica then holds a whole copy."""
    given = flags_given(service.options, service.extra_args)
    is_chosen = any(flag.removeprefix("no-") in ("enable-expert-parallel", "ep") for flag in given)
    if not (service.spread and service.spread.form == DATA and model.expert_share) or is_chosen:
        return service
    return replace(service, options={"enable-expert-parallel": True, **service.options})


def _runs_as(container: Container, service: Service, model_dir: str, image: str | None) -> bool:
    command, actual = compose.serve_command(service, model_dir), container["command"] or []
    actual = actual[: len(command)] if service.spread else actual  # What follows depends on its rank.
    wanted = ("running", image, service.cards, command)
    return (container["status"], container["image"], container["cards"], actual) == wanted


def _judge_idle_cards(case: Case, service: Service, model: Architecture) -> None:
    if not (idle := service.cards[service.cards_needed :]):
        return
    which = f"cards {', '.join(map(str, idle))} idle" if len(idle) > 1 else f"card {idle[0]} idles"
    seen = f"{service.cards_text}, so {which}."
    most = len(service.cards) // (service.flags.pipeline * service.flags.data)
    breach = next(model.breaches(most), None) or next(model.likely_breaches(most), None)
    if service.picks_tensor_parallel and breach:
        seen += f" That is the most that its model allows: {breach}."
    case.findings.warn("cards-idle", seen, "Give it only the cards that it uses; no other service can have the rest.")


@dataclass(frozen=True)
class _Judge:
    _service: Service
    _report: ModelReport
    _model: Architecture
    _knowledge: Knowledge
    _findings: Findings
    _is_running: bool = False

    def judge(self, image: str | None, chip: Chip | None, measured: Sequence[int], chip_count: int) -> None:
        """`measured` is the memory of the service's cards, in MB."""
        report, flags = self._report, self._service.flags
        if report["problems"] or not self._service.is_sound:
            return
        if (lack := report["no_tokenizer"]) and not any(flag in flags for flag in _OWN_TOKENIZER):
            self._tell(Fit(REFUSED, lack["cause"], lack["fix"]), code="model-incomplete")
        if image and not flags.redefining and (fit := judge_quantization(report, image, self._knowledge.vllm)):
            self._tell(fit, code="model-quantisation")
        for fit in self._fits(chip, measured, chip_count) if chip else ():
            self._tell(fit)

    def _fits(self, chip: Chip, measured: Sequence[int], chip_count: int) -> Iterator[Fit]:
        """Before the driver is up only the family is known, so that a verdict must hold for its every card."""
        service = self._service
        if not (sizes := [min(measured)] if measured else chip.memory_mb):
            yield Fit(UNKNOWN, f"The check cannot tell what memory the {chip.title} has.", _when_known(chip))
            return
        small, large = self._deployment(chip, min(sizes)), self._deployment(chip, max(sizes))
        cards = max(chip_count, len(service.cards))
        worst, best = (verdict.judge(each, service.tensor_parallel, cards) for each in (small, large))
        if best.verdict == REFUSED and not measured and best.seen != worst.seen:
            yield replace(best, seen=f"{best.seen} That is on the largest {chip.title}.")
        elif worst.verdict == FITS or (worst.verdict, worst.seen) == (best.verdict, best.seen):
            yield worst
        else:
            seen = (
                f"The check cannot tell yet whether the model fits: the {chip.title} comes with {min(sizes)} to "
                f"{max(sizes)} MB, and only its driver says which. On the smallest: {worst.seen}"
            )
            yield Fit(UNKNOWN, seen, _when_known(chip))
        may_exceed = str(service.env.get("VLLM_ALLOW_LONG_MAX_MODEL_LEN")).strip().lower() in ("1", "true")
        if not may_exceed and (excess := verdict.over_limit(large)):
            yield excess
        yield from verdict.cautions(Card(large, service.tensor_parallel))

    def _deployment(self, chip: Chip, memory_mb: int) -> Deployment:
        service = self._service
        return Deployment(
            model=self._model,
            weight_bytes=self._report["weight_bytes"],
            chip=chip,
            memory_mb=memory_mb,
            length=tokens(service.max_model_len) if service.max_model_len else self._model.default_length,
            utilization=service.gpu_memory_utilization,
            flags=service.flags,
            knowledge=self._knowledge.vllm,
            quantized_cache=self._report["quantized_cache"],
            layout=service.layout,
        )

    def _tell(self, fit: Fit, code: str | None = None) -> None:
        """A service that runs as it is has settled every doubt, and stopping the run would mend nothing."""
        name, findings = self._service.name, self._findings
        seen, excused = f"The service {name}: {fit.seen}", self._is_running or self._service.ignore_fit
        if fit.verdict == REFUSED:
            fix = f"{fit.fix} To try it all the same, set vllm_services.{name}.ignore_fit: true."
            if excused:
                reason = "it already runs like this" if self._is_running else "it has ignore_fit"
                fix = f"The run goes on, since {reason}. {fit.fix}"
            findings.add(WARNING if excused else BLOCKING, code or "fit-refused", seen, fix)
        elif fit.verdict != FITS and not excused:
            findings.warn(code or ("fit-tight" if fit.verdict == TIGHT else "fit-unknown"), seen, fit.fix)


def _when_known(chip: Chip) -> str:
    return (
        "It is judged again once the driver is up. To know sooner, state the size in provision_knowledge, as "
        f"chips: {{{chip.family}: {{memory_mb: [SIZE]}}}}."
    )
