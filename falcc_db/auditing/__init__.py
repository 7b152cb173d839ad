"""Audit, compare and explain a model's decisions, and report on them."""
