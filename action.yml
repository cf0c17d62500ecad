name: Beltline station
description: >-
  Does one run of a Beltline station and uploads its result for the App.
  Give the worker its secrets in this step's `env`, each under its own name.
branding:
  icon: fast-forward
  color: orange

inputs:
  order:
    description: The order that the App dispatched. With none, the run is a request and does no work.
    default: ""
  token:
    description: Reads contents, issues and pull requests. The worker never gets it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install Beltline
      id: install
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - name: Gate
      id: gate
      shell: bash
      env:
        BELTLINE: ${{ steps.install.outputs.binary }}
        BELTLINE_ORDER: ${{ inputs.order }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$BELTLINE" job gate

    # If this fails, the Work step says on the card that the runner cannot isolate.
    - name: Install bubblewrap
      if: steps.gate.outputs.work == 'true' && runner.os == 'Linux' && fromJSON(inputs.order || '{}').isolate
      shell: bash
      run: |
        as_root() { if ((EUID == 0)); then "$@"; else sudo --non-interactive "$@"; fi; }
        get() { as_root apt-get -qq -o DPkg::Lock::Timeout=60 --yes --no-install-recommends "$@"; }
        # `beltline sandbox` runs on a person's own machine, and installs nothing there.
        if ! command -v bwrap && [[ $RUNNER_NAME != sandbox ]]; then
          get install bubblewrap || { get update && get install bubblewrap; } || echo "Could not install bubblewrap."
        fi
        # Ubuntu 24.04 refuses user namespaces. On a machine that outlives the job, that is its owner's to change.
        if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted ]]; then
          as_root sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0 || echo "Could not allow user namespaces."
        fi

    # The App dispatches on the default branch, and the gate admits no other run.
    - name: Check out the default branch
      if: steps.gate.outputs.work == 'true'
      uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      with:
        token: ${{ inputs.token }}
        persist-credentials: false

    - name: Look for a set-up action
      id: setup
      if: steps.gate.outputs.work == 'true'
      shell: bash
      run: |
        if [[ -f .github/beltline/setup/action.yml || -f .github/beltline/setup/action.yaml ]]; then
          cp -R .github "$RUNNER_TEMP/beltline-dot-github"
          echo found=true >> "$GITHUB_OUTPUT"
        fi

    - name: Set up
      if: steps.setup.outputs.found == 'true'
      uses: ./.github/beltline/setup

    - name: Write the brief and check out the card's commit
      if: steps.gate.outputs.work == 'true'
      shell: bash
      env:
        BELTLINE: ${{ steps.install.outputs.binary }}
        BELTLINE_ORDER: ${{ inputs.order }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$BELTLINE" job prepare

    - name: Work
      if: steps.gate.outputs.work == 'true'
      shell: bash
      env:
        BELTLINE: ${{ steps.install.outputs.binary }}
        BELTLINE_ORDER: ${{ inputs.order }}
      run: exec "$BELTLINE" job work

    # Post steps, and a self-hosted runner's next job, run git and build tools here with no isolation.
    - name: Empty the workspace
      if: always() && steps.gate.outputs.work == 'true' && fromJSON(inputs.order || '{}').isolate
      shell: bash
      run: |
        PATH=/usr/bin:/bin:$PATH
        chmod -R u+rwX "$GITHUB_WORKSPACE" || echo "Some files belong to another user."
        find "$GITHUB_WORKSPACE" -mindepth 1 -delete

    - name: Upload the result
      if: always()
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: beltline-result-${{ github.run_attempt }}
        path: ${{ runner.temp }}/beltline/result/
        if-no-files-found: ignore
        retention-days: 14

    # GitHub reads a local action from disk again for its post steps. By now the card's commit
    # or the worker may have changed or removed it.
    - name: Put the set-up action back
      if: always() && steps.setup.outputs.found == 'true'
      shell: bash
      run: rm -rf .github && mv "$RUNNER_TEMP/beltline-dot-github" .github
