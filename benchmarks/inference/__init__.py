"""Times `say`, `convert` and `transcribe` against their baselines."""
