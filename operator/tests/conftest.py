from hypothesis import settings

# The same examples in every run, and no limit on their time, so that no property test is flaky.
settings.load_profile("ci")
