"""What the deploys and rollbacks so far mean for the next rollback."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from falcc_db.engines.deployer import Standing

Action = Literal["deploy", "rollback", "uninstall"]


class Event(NamedTuple):
    action: Action
    version: int


def succession(events: Iterable[Event]) -> list[int]:
    """The versions that served in turn and were not rolled back. The last one serves now.

    A rollback undoes deploys as an editor's undo does, so repeated rollbacks walk back through
    this list and end at its start.
    """
    served: list[int] = []
    for action, version in events:
        if action == "uninstall":
            served = []
        elif action == "rollback" and version in served:
            while served[-1] != version:
                served.pop()
        elif action == "rollback":
            served = [*takewhile(version.__gt__, served), version]
        elif served[-1:] != [version]:
            served.append(version)
    return served


def standings_after(standings: Sequence[Standing], events: Sequence[Event]) -> list[Standing]:
    """Where each stored version stands once the last of the events has happened."""
    action, version = events[-1]
    *_, replaced, serving = None, None, *succession(events)

    def after(each: Standing) -> Standing:
        if each.version == serving:
            return Standing(version, serving=True, served_after=replaced, rolled_back=False)
        passed_over = each.version > version if action == "rollback" else each.rolled_back
        return Standing(each.version, False, each.served_after, passed_over)

    return [after(each) for each in standings]
