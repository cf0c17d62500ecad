#!/usr/bin/env bash
# The sandbox's stand-in for actions/checkout. Like the original it fetches over HTTP with the
# job's token, one commit deep unless told otherwise.
set -euo pipefail

mkdir -p "${INPUT_PATH:-.}"
cd "${INPUT_PATH:-.}"
url=$GITHUB_SERVER_URL/${INPUT_REPOSITORY:-$GITHUB_REPOSITORY}
git init --quiet --initial-branch=main
git config remote.origin.url "$url"
git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'

header=http.$GITHUB_SERVER_URL/.extraheader
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0=$AUTHORIZATION
if [[ ${INPUT_PERSIST_CREDENTIALS:-true} == true ]]; then
  git config "$header" "$AUTHORIZATION"
  # Otherwise git would send the header twice.
  unset GIT_CONFIG_COUNT
fi

wanted=${INPUT_REF:-$GITHUB_SHA}
if [[ -z ${INPUT_REF:-} && $url != "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ]]; then
  wanted=HEAD
fi
if [[ ${INPUT_FETCH_DEPTH:-1} == 0 ]]; then
  git fetch --quiet --tags origin
  git fetch --quiet -- origin "$wanted"
else
  git fetch --quiet --no-tags --depth="${INPUT_FETCH_DEPTH:-1}" -- origin "$wanted"
fi

if [[ $wanted == "$GITHUB_SHA" && $GITHUB_REF == refs/heads/* ]]; then
  git update-ref "refs/remotes/origin/$GITHUB_REF_NAME" FETCH_HEAD
  git checkout --force -B "$GITHUB_REF_NAME" FETCH_HEAD
else
  git -c advice.detachedHead=false checkout --force FETCH_HEAD
fi
