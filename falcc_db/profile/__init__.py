"""What each column of a table is, and which rows are one person's. Every route asks here."""

from falcc_db.profile.given import Roles, TableFacts
from falcc_db.profile.profiling import people_of, profile_of
from falcc_db.profile.result import Entry, Profile

__all__ = ["Entry", "Profile", "Roles", "TableFacts", "people_of", "profile_of"]
