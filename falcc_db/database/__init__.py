"""Everything that touches a database: training from it, versions, and deployment."""
