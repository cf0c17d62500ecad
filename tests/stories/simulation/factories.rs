//! The factories that seeds choose from. Each has loops, and budgets small enough to be reached.
//! The checkers tell stations apart by their columns, so two lines share no column's name.

const FACTORIES: &[&str] = &[BUILD_AND_TEST, STEPS, REVIEWED, APPROVED, TWO_BOARDS, PANEL];

pub fn of_seed(seed: u64) -> &'static str {
    FACTORIES[seed as usize % FACTORIES.len()]
}

pub const BUILD_AND_TEST: &str = "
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

pub const REVIEWED: &str = "
budget: { runs-at-once: 3, runs-per-card: 6, runs-per-day: 16 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - column: Build
        run: make
        may: { commit: true }
        pr: ready
        max-runs: 4
        pass: CI
        fail: $again
        blocked: Blocked
      - { column: CI, wait: { ci: green }, pass: Review, fail: Build }
      - { column: Review, wait: { reviews: approved }, pass: Merge, fail: Build, on-push: CI }
      - { column: Merge, merge: { method: squash }, pass: Done, fail: Build, blocked: Blocked }
      - column: Blocked
      - { column: Done, closes: true }
";

pub const APPROVED: &str = "
budget: { runs-at-once: 3, runs-per-card: 6, runs-per-day: 16 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - { column: Build, run: make, may: { commit: true }, pr: ready, max-runs: 4, pass: Ship, fail: $again }
      - column: Ship
        steps:
          - { wait: { ci: [lint, test] }, tag: ci }
          - { wait: { approved-by: writers }, tag: approval }
          - { merge: {}, tag: merge }
        pass: Done
        fail: Build
        on-push: $again
      - { column: Done, closes: true }
";

pub const TWO_BOARDS: &str = "
budget: { runs-at-once: 3, runs-per-card: 6, runs-per-day: 16 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - { column: Build, run: make, may: { commit: true }, pr: ready, max-runs: 4, pass: ship/CI, fail: $again }
  ship:
    project: sandbox/2
    stations:
      - column: Parked
      - { column: CI, wait: { ci: [lint, test] }, pass: Approval, fail: main/Build }
      - { column: Approval, wait: { approved-by: writers }, pass: Merge, fail: main/Build, on-push: CI }
      - { column: Merge, merge: { method: merge }, pass: Done, fail: main/Build }
      - { column: Done, closes: true }
";

pub const PANEL: &str = "
budget: { runs-at-once: 3, runs-per-card: 9, runs-per-day: 20 }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - { column: Build, run: make, may: { commit: true }, pr: draft, max-runs: 3, pass: Panel, fail: $again }
      - column: Panel
        panel:
          - { name: Logic, run: review }
          - { name: Security, run: audit }
          - { name: Trial, run: try, vote: none, first: 2 }
        fail-at: major
        pr: ready
        max-runs: 3
        pass: Review
        fail: Build
        blocked: Blocked
      - { column: Review, wait: { merged: true }, pass: Done, fail: Build }
      - column: Blocked
      - { column: Done, closes: true }
";
