agents:
  dev:
    cli: claude                 #= cli: <agent>
    #= model: <model>
lines:
  main:
    project: acme/1             #= project: <project>
    stations:
      - column: Todo
      - column: In Progress
        agent: dev
        instructions: build.md  # in .github/beltline/
        may: { commit: true }
        #= verify: [<test-command>]
        pr: ready
        pass: Review
      - column: Review
        wait: { merged: true }  # requested changes, or a closed pull request, is a fail
        pass: Done
        fail: In Progress
      - column: Done
        closes: true
