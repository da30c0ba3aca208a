"""Decides what a rollout does next. Everything here is a pure function of what was observed."""
