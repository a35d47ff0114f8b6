import uuid
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

from django.core.management.base import CommandError

from assessments.judge import measuring, tournament
from assessments.lib.errors import Refused
from assessments.llm import ledger
from assessments.llm.errors import ModelError, NoModel
from assessments.llm.roles import Target, target_for
from assessments.management.base import HermesCommand
from proxy.models import Upstream


class Command(HermesCommand):
    help = "Measure a model as judge on patches with known results, beside simple baselines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, help='JSON lines: {"task", "entries": [{"diff", "resolved"}]}')
        add("--upstream", help="with --model: measure this instead of the judge role's model")
        add("--model")
        add("--limit", type=int, help="use only the first LIMIT tasks")
        add("--cap-usd", type=float, default=10, help="stop at this spend (default: 10)")
        add("--cap-tokens", type=int, default=10_000_000, help="or at this many tokens")
        add("--parallel", type=int, default=4, help="calls at once (default: 4)")
        add("--baselines-only", action="store_true", help="call no model")

    def handle(self, *args: Any, **options: Any) -> None:
        for name in ("limit", "cap_usd", "cap_tokens", "parallel"):
            if options[name] is not None and not 0 < options[name] < 10**12:
                raise CommandError(f"--{name.replace('_', '-')} must be a positive number.")
        tasks = self.read(options["file"])[: options["limit"]]
        if options["baselines_only"]:
            self.report_rates(tasks, {})
            return
        target = self.target(options["upstream"], options["model"])
        budget = ledger.Budget(
            f"measure:{uuid.uuid4()}", round(options["cap_usd"] * 1e6), options["cap_tokens"]
        )
        trials: list[measuring.Trial] = []
        try:
            with ThreadPoolExecutor(options["parallel"]) as pool:
                for task in tasks:
                    trials.append(measuring.run_trial(task, target, budget, pool))
                    self.stderr.write(f"Judged {len(trials)} of {len(tasks)}", style_func=str)
        except ModelError as error:
            raise CommandError(
                f"Stopped after {len(trials)} of {len(tasks)} tasks. {error} "
                "Calls already answered cost nothing in the next run."
            ) from None
        finally:
            if trials:
                rates = {target.model: [trial.pass_rate for trial in trials]}
                self.report_rates(tasks[: len(trials)], rates)
                self.report_calls(trials, ledger.spent(budget.name))

    def read(self, path: Path) -> list[measuring.KnownTask]:
        try:
            with path.open(encoding="utf-8-sig") as lines:
                return measuring.read_tasks(lines)
        except (OSError, UnicodeDecodeError, Refused) as error:
            raise CommandError(f"Cannot read {path}. {error}") from None

    def target(self, upstream_name: str | None, model: str | None) -> Target:
        if upstream_name or model:
            upstream = Upstream.objects.filter(name=upstream_name or "").first()
            if not (upstream and model):
                raise CommandError("Give both --model and the name of an existing --upstream.")
            return Target(upstream, model)
        try:
            return target_for("judge")
        except NoModel as error:
            raise CommandError(f"{error} Or give --upstream and --model.") from None

    def report_rates(self, tasks: list[measuring.KnownTask], rates: dict[str, list[float]]) -> None:
        baselines = {
            name: [task.pass_rate(score) for task in tasks]
            for name, score in measuring.BASELINES.items()
        }
        self.stdout.write(f"Picks a passing patch, in {len(tasks)} tasks (± standard error):")
        for name, values in [*rates.items(), *baselines.items()]:
            error = measuring.standard_error(values)
            self.stdout.write(f"  {name:<28} {mean(values):>4.0%} ± {error:.0%}")

    def report_calls(self, trials: list[measuring.Trial], spent: ledger.Spent) -> None:
        choices = [choice for trial in trials for choice in trial.choices]
        calls = len(choices)
        agreed = sum(tournament.order_agreement(trial.wins)[0] for trial in trials)
        telling = [right for trial in trials for right in trial.telling_calls]
        for label, count, total in [
            ("Named a winner", sum(trial.decided for trial in trials), len(trials)),
            ("Preferred passing to failing", sum(telling), len(telling)),
            ("The two orders agreed", agreed, calls // 2),
            ("Chose the patch shown first", choices.count("A"), calls),
            ("Gave no usable verdict", choices.count("-"), calls),
        ]:
            self.stdout.write(f"{label}: {count} of {total}")
        self.stdout.write(f"Spent: ${spent.micros / 1e6:,.2f}, {spent.tokens:,} tokens")
