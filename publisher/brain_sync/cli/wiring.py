"""The changes that `setup` makes to this machine: planned, shown, agreed to, and then made."""

from collections.abc import Callable
from dataclasses import dataclass, field

from brain_sync.client import outbox
from brain_sync.config import Config, config_path, editing_config, load_config
from brain_sync.endpoint import Endpoint, agreed_scope
from brain_sync.format.errors import BrainError
from brain_sync.format.text import count
from brain_sync.hosts.hook import WAIT
from brain_sync.hosts.program import OUR_PLACES, carried, lasting_program
from brain_sync.hosts.timer import remove_timer
from brain_sync.hosts.wiring.catalog import Host
from brain_sync.hosts.wiring.changes import Change, plan_unwiring, plan_wiring
from brain_sync.hosts.wiring.entries import Link
from brain_sync.terminal import confirm, say, warn


@dataclass
class Plan:
    """Steps in brain-sync's own files, and then changes to agents' files."""

    changes: list[Change]
    steps: list[tuple[str, Callable[[], object]]] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.steps and not any(change.make for change in self.changes)

    @property
    def refused(self) -> list[str]:
        """The names of the agents whose files cannot be changed."""
        return [change.host.name for change in self.changes if change.refused]

    def show(self) -> None:
        for summary, _ in self.steps:
            say(f"- {summary}")
        for change in self.changes:
            say(f"- {change.host.name}: {change.summary}")

    def is_agreed(self, *, yes: bool) -> bool:
        """False if there is nothing to agree to. Raises BrainError if the answer is no."""
        if self.is_empty:
            say("Nothing to change.")
            return False
        if not yes and not confirm("Go ahead?"):
            raise BrainError("Nothing was changed.")
        return True

    def carry_out(self) -> list[str]:
        """Returns the names of the agents whose files were not changed as planned."""
        for _, step in self.steps:
            step()
        failed = self.refused
        for change in self.changes:
            try:
                if change.make:
                    change.make()
            except (BrainError, OSError) as error:
                warn(f"{change.host.name}: {error}")
                failed.append(change.host.name)
        return list(dict.fromkeys(failed))


@dataclass(frozen=True)
class Connecting:
    """How a person wants their agents connected."""

    server: Endpoint
    hosts: list[Host]
    named: tuple[str, ...] = ()  # repositories from which hints may be sent; `*` for all
    hints: bool | None = None  # None keeps an earlier choice, and else means yes
    hook_wait: float = WAIT

    def plan(self) -> Plan:
        config = load_config()
        server = self.server
        program = lasting_program()
        has_hints = config.hints.get(server.url, True) if self.hints is None else self.hints
        is_bridged = bool(server.token) or server.is_local
        link = Link(server.url, is_bridged, program.command, carried(OUR_PLACES), self.hook_wait, has_hints)
        plan = Plan([change for host in self.hosts for change in plan_wiring(host, link)])

        if self.hosts:
            plan.steps += [(summary, program.ensure) for summary in program.plan]
        if config.endpoint != server.url or config.tokens.get(server.url, "") != server.token:
            what = f"{server.url} and its token" if server.token else server.url
            plan.steps.append((f"Save {what} in {config_path()}", self._save_server))
        is_wider = not set(self.named) <= set(config.agreed.get(server.url, ()))
        if config.hints.get(server.url) != has_hints or (has_hints and is_wider):
            plan.steps.append((self._hints_summary(config, has_hints), lambda: self._save_hints(has_hints)))
        if stranded := outbox.stranded(server.url):
            summary = f"Send this Brain the {count(len(stranded), 'record')} kept for another address"
            plan.steps.append((summary, lambda: outbox.readdress(stranded, server.url)))
        return plan

    def carry_out(self, plan: Plan) -> list[str]:
        """Make the changes and say what is left to do. Returns the names of the agents that failed."""
        failed = plan.carry_out()
        wired = [host for host in self.hosts if host.name not in failed]
        if wired:
            say(f"\nWired {', '.join(host.name for host in wired)}. Restart any that is running.")
            for host in wired:
                if host.afterwards:
                    say(host.afterwards)
            say("A file that was changed has its backup beside it, named *.brain-backup-*.")
        return failed

    def _hints_summary(self, config: Config, has_hints: bool) -> str:
        if not has_hints:
            return "Give no hints: hooks send no prompt, output or file name"
        scope = sorted({*agreed_scope(self.server, config), *self.named})
        if "*" in scope:
            where = "from every folder that you have not excluded"
        elif scope:
            where = f"only from {', '.join(scope)}, and repositories that you publish later"
        else:
            where = "only from repositories that you publish or name with --repository, and so far from none"
        return (
            "Give hints: hooks send prompts, failed commands with their output, and file names to Brain as they\n"
            "  occur, with secrets removed and no preview. Brain keeps none of it. They are sent\n"
            f"  {where}. `setup --no-hints` declines."
        )

    def _save_server(self) -> None:
        with editing_config() as config:
            config.endpoint = self.server.url
            if self.server.token:
                config.tokens[self.server.url] = self.server.token

    def _save_hints(self, has_hints: bool) -> None:
        with editing_config() as config:
            config.hints[self.server.url] = has_hints
            if has_hints:
                config.agree(self.server.url, self.named)


def plan_undo(hosts: list[Host], *, everything: bool) -> Plan:
    """With `everything`, brain-sync's own settings go too."""
    config = load_config()
    plan = Plan([change for host in hosts for change in plan_unwiring(host)])
    if everything and config.scheduled_job:
        plan.steps.append(("Remove the timer", remove_timer))
    if everything and (config.endpoint or config.tokens or config.hints):
        plan.steps.append(("Forget the saved address and tokens, and the consent to hints", _forget_server))
    return plan


def _forget_server() -> None:
    with editing_config() as config:
        config.endpoint = ""
        config.tokens = {}
        config.hints = {}
        config.agreed = {}
