"""Regions of similar people, and the proxies among their columns (sections 3.4 and 3.5)."""
