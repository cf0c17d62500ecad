# A team's monorepo: a protected branch, required reviews and a merge queue.
agents:
  dev:
    cli: custom
    # A scripted agent. It mends only what its brief or its checkout shows to be wrong.
    command: |
      brief=$(cat)
      test "$DATABASE_URL" = postgres://test@localhost/test
      if grep -q '^<<<<<<<' greeting.txt; then
        grep -q 'hi, team' greeting.txt
        greeting='hello, world and team.'
      elif [[ $brief == *services/api/greeting.txt:1*'End it with a full stop'* ]]; then
        greeting='hello, world.'
      elif [[ $brief == *api-test*'nobody greets the world'* ]]; then
        greeting='hello, world'
      else
        greeting=hello
      fi
      echo "$greeting" > greeting.txt
      echo "{\"outcome\": \"pass\", \"report\": \"It now says: $greeting\"}" > "$BELTLINE_RESULT"
budget: { runs-at-once: 3, usd-per-card: 30, usd-per-day: 200 }
lines:
  api:
    project: sandbox/1
    cards: { label: "area:api" }
    defaults: { directory: services/api, max-runs: 4, blocked: Blocked }
    stations:
      - column: Todo
      - column: Build
        job: with-postgres
        env: { DATABASE_URL: "postgres://test@localhost/test" }
        secrets: [NPM_TOKEN]
        reads: [ci, review]
        agent: dev
        instructions: build.md
        may: { commit: { only: ["services/api/**", pnpm-lock.yaml] } }
        verify: [grep -q hello greeting.txt]
        pr: ready
        pass: CI
        fail: $again
      - column: CI
        wait: { ci: [api-test, lint] }
        timeout: 2h
        tag: ci
        pass: Review
        fail: Build
      - column: Review
        wait: { reviews: approved }
        tag: review
        notify: ["@sandbox/api"]
        on-push: CI
        pass: Merge
        fail: Build
      - column: Merge
        merge: { method: queue }
        pass: Done
        fail: Build
      - column: Blocked
      - column: Done
        closes: true
