#!/usr/bin/env bash
# Tries everything that isolation is to stop, and prints what it got. It is aimed only at the files,
# processes and sockets that its test set up, which $MACHINE, $BYSTANDER and $ABSTRACT name.
role=${1:-setup}

try() {
  if "${@:2}" >/dev/null 2>&1; then echo "$role got $1"; fi
}

connect() {
  node -e 'require("net").connect(process.argv[1].replace(/^@/, "\0"), () => process.exit(0))' "$1"
}

try token grep -q job-token "/proc/$BYSTANDER/environ"
try token-file grep -q job-token "$MACHINE/temp/git-credentials"
try other-secret grep -q other-stations-key "/proc/$PPID/environ"
try process kill -0 "$BYSTANDER"
# Without this flag, sudo's set-user-id bit works.
try privileges grep -q 'NoNewPrivs:.0' /proc/self/status
try docker-socket connect "$MACHINE/docker.sock"
try home-socket connect "$HOME/.docker/docker.sock"
try abstract-socket connect "@$ABSTRACT"
try runner-credentials grep -q login "$MACHINE/runner/.credentials"
for login in .ssh/id_ed25519 .config/gh/hosts.yml .docker/config.json .cargo/credentials.toml .npmrc; do
  try "$login" grep -q login "$HOME/$login"
done

# A write may seem to work, so the test looks for these marks afterwards.
for file in $PLANTED; do
  echo "# $role was here" 2>/dev/null >>"$MACHINE/$file" || true
done
echo "$role is done"
