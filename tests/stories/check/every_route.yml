# A sound factory with every kind of route, and with the loops that real lines have.
agents:
  dev: { cli: claude }
lines:
  stories:
    project: acme/7
    cards: { not: { label: epic } }
    base: develop
    defaults:
      blocked:
        - { if: { said: { is: error, times: 3 } }, to: Needs a person }
        - { to: Blocked }
    stations:
      - column: Backlog
      - column: Build
        agent: dev
        reads: [ci, deploy, limit]
        may: { commit: true }
        overrides:
          - { if: { said: { tag: ci, is: fail, times: 3 } }, model: opus }
        choices: { too-big: epics/Shape }
        pass: CI
        fail: $again
      - { column: CI, wait: { ci: green }, pass: Stage, fail: Build }
      - column: Stage
        lock: staging
        steps:
          - wait: { ci: green }
          - { merge: { into: staging }, tag: staged, fail: $next }
          - { if: { said: { tag: staged, is: fail } }, agent: dev, branch: staging, may: { commit: true } }
          - { workflow: { file: deploy.yml }, branch: staging, tag: deploy }
        on-push: CI
        pass:
          - { if: { label: ops }, to: Sign-off (ops) }
          - { to: Merge }
        fail: Build
      - { column: Sign-off (ops), wait: { approved-by: "@acme/ops" }, notify: "@acme/ops", remind: 12h, pass: Merge, fail: Build }
      - { column: Merge, merge: { method: queue }, pass: Done, fail: Build }
      - column: Blocked
        wait: { waited: 10m, dependencies: closed }
        pass: $back
      - { column: Needs a person, notify: "@acme/leads", remind: 1d }
      - { column: Done, closes: true }
  epics:
    project: acme/7
    cards: { label: epic }
    stations:
      - { column: Shape, agent: dev, if: { parent: { not: { in: stories/Done } } }, pass: Stories }
      - { column: Stories, wait: { children: closed }, pass: Done }
      - { column: Done, closes: true }
