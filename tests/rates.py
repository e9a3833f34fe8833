"""Claims about noisy input hold at a rate over seeds, not for a chosen one."""


def usually(check, seeds=3, at_least=2):
    """Assert that ``check(seed)`` passes for `at_least` so many of the seeds."""
    passed, failures = 0, []
    for seed in range(seeds):
        try:
            check(seed)
            passed += 1
        except AssertionError as failure:
            failures.append(failure)
        if passed == at_least:
            return
        if len(failures) > seeds - at_least:
            raise AssertionError(f"failed for {len(failures)} of {seeds} seeds") from failures[0]
