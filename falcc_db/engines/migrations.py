"""Read what a database of format 1 holds, which kept no history and fewer columns.

`model.migrations` does the same for the stored models themselves.
"""

from collections.abc import Sequence

from falcc_db.engines.deployer import Standing

UNRECORDED_FORMAT = 1
"""A version whose row does not say in which format it was trained was trained in this one."""


def unrecorded_deploys(standings: Sequence[Standing], last_recorded: int | None) -> list[int]:
    """The versions whose deploys led to the serving one, if the history does not end with that.

    Format 1 noted only the version that each one last replaced, so each appears at most once.
    """
    replaced = {standing.version: standing.served_after for standing in standings}
    version = next((standing.version for standing in standings if standing.serving), None)
    if version == last_recorded:
        return []
    found: list[int] = []
    while version in replaced and version not in found:
        found.insert(0, version)
        version = replaced[version]
    return found
