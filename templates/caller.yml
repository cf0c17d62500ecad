# The Beltline App starts this workflow once for each run of a station.
# It finds its runs by `run-name` and sends exactly these inputs, so keep both as they are.
name: Beltline
run-name: "#${{ inputs.issue }} ${{ inputs.station }} (${{ inputs.order && format('record {0}', fromJSON(inputs.order).record) || 'request' }})"

on:
  workflow_dispatch:
    inputs:
      issue:
        description: The card's issue number
        type: string
        required: true
      station:
        description: The column that the card is in
        type: string
        required: true
      order:
        description: Leave this empty; the App fills it in
        type: string

permissions: {}

# A worker must not be able to leave a cache that the default branch's workflows restore.
cache-mode: read

jobs:
  station:
    # A station that names a `job` runs in that one, which you add beside this one.
    if: ${{ !fromJSON(inputs.order || '{}').job }}
    uses: ./.github/workflows/beltline-station.yml
    permissions:
      contents: read
      issues: read # for the gate and the brief
      pull-requests: read # for reviews in the brief
    with:
      order: ${{ inputs.order }}
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
