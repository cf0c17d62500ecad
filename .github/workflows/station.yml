# Beltline's station job. A factory's repository keeps a copy as beltline-station.yml,
# in which `uses:` names the place that the Beltline action comes from.
name: Beltline station

on:
  workflow_call:
    inputs:
      order:
        description: The App's order, as JSON. Empty when a person starts the run.
        type: string
        default: ""
    secrets:
      ANTHROPIC_API_KEY: { required: false }
      CLAUDE_CODE_OAUTH_TOKEN: { required: false }

permissions: {}

# A worker must not be able to leave a cache that the default branch's workflows restore.
cache-mode: read

jobs:
  station:
    name: Station
    runs-on: ${{ fromJSON(inputs.order || '{}').runs_on || 'ubuntu-latest' }}
    timeout-minutes: ${{ fromJSON(inputs.order || '{}').minutes || 15 }}
    # A newcomer to a group cancels the job that waits in it, so requests and re-runs stay out.
    concurrency:
      group: ${{ github.run_attempt == 1 && fromJSON(inputs.order || '{}').group || format('beltline-request-{0}', github.run_id) }}
      cancel-in-progress: false
    permissions:
      contents: read
      issues: read # for the gate and the brief
      pull-requests: read # for reviews in the brief
    steps:
      - uses: owner.invalid/beltline@0000000000000000000000000000000000000000
        with:
          order: ${{ inputs.order }}
        # Repository secrets, because private repositories on the Free plan have no environments.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # zizmor: ignore[secrets-outside-env]
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }} # zizmor: ignore[secrets-outside-env]
