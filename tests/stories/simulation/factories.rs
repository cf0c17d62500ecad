//! The factories that seeds choose from. Each has loops, and budgets small enough to be reached.

pub const FACTORIES: &[&str] = &[BUILD_AND_TEST, STEPS];

const BUILD_AND_TEST: &str = "
agents:
  dev: { cli: claude }
budget: { runs-at-once: 2, runs-per-card: 5, runs-per-day: 14 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - column: Build
        agent: dev
        may: { commit: true }
        pr: ready
        max-runs: 3
        pass: Test
        fail: $again
        blocked: Blocked
      - { column: Test, run: make test, max-runs: 2, pass: Review, fail: Build, blocked: Blocked }
      - { column: Review, wait: { merged: true }, pass: Done, fail: Build }
      - column: Blocked
      - { column: Done, closes: true }
";

const STEPS: &str = "
budget: { runs-at-once: 1, runs-per-card: 6, runs-per-day: 9 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - column: Build
        max-runs: 2
        steps:
          - { run: make, tag: make, may: { commit: true }, pr: draft }
          - { run: make tidy, tag: tidy, may: { commit: true }, pr: ready }
        pass: Review
        fail: $again
      - { column: Review, wait: { merged: true }, pass: Done, fail: Build }
      - { column: Done, closes: true }
";
