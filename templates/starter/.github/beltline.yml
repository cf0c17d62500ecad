agents:
  dev: { cli: claude }
lines:
  main:
    project: acme/1             # the board's owner and number
    stations:
      - column: Todo
      - column: In Progress
        agent: dev              # no instructions: do what the issue says
        may: { commit: true }
        pr: ready
        pass: Review
      - column: Review
        wait: { merged: true }  # requested changes, or a closed pull request, is a fail
        pass: Done
        fail: In Progress
      - column: Done
        closes: true
