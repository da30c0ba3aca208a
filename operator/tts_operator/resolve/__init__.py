"""Turns a spec, a recipe and hardware into what each pod runs, or into reasons for refusal."""
