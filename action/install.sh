#!/usr/bin/env bash
# Finds or installs the beltline binary of this action's version, and gives its path as the
# step's output `binary`. It tries PATH, then a release of the action's repository, then a build.
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
version=$(sed -n '/^version = /{s/^version = "\([^"]*\)".*/\1/p;q;}' "$source_dir/Cargo.toml")
root=$RUNNER_TEMP/beltline-install

fail() {
  echo "::error::$1"
  exit 1
}

is_wanted() {
  [[ $("$1" --version 2>/dev/null) == "beltline $version" ]]
}

finish() {
  is_wanted "$1" || fail "$1 ($2) does not run here as beltline $version."
  echo "Using beltline $version ($2)."
  echo "binary=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

download() {
  curl --fail --silent --show-error --location --retry 3 --max-time 120 --output "$root/$1" "$release/$1"
}

if binary=$(command -v beltline) && is_wanted "$binary"; then
  finish "$binary" "found on PATH"
fi

machine=$(uname -m)
machine=${machine/arm64/aarch64}
case $(uname -s) in
  Linux) archive=beltline-job-$machine-unknown-linux-musl.tar.gz sha256=(sha256sum) ;;
  Darwin) archive=beltline-job-$machine-apple-darwin.tar.gz sha256=(shasum -a 256) ;;
  *) fail "Beltline's jobs need Linux or macOS. Change runs-on in the factory file." ;;
esac

mkdir -p "$root/bin"
# An action used by a local path has no repository, and so no releases.
release=$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-}/releases/download/v$version
if [[ -n ${ACTION_REPOSITORY:-} ]] && download "$archive"; then
  download SHA256SUMS || fail "$release has no SHA256SUMS to check $archive against, so it was not run."
  actual=$(cd "$root" && "${sha256[@]}" "$archive")
  grep --quiet --line-regexp --fixed-strings "$actual" "$root/SHA256SUMS" ||
    fail "The checksum of $release/$archive is not the one in SHA256SUMS, so it was not run."
  tar -xzf "$root/$archive" -C "$root/bin" beltline
  finish "$root/bin/beltline" "released by $ACTION_REPOSITORY"
fi

command -v cargo >/dev/null ||
  fail "No release of beltline $version could be fetched, and there is no cargo to build it. Put either on PATH."
echo "No release of beltline $version could be fetched. Building it takes some minutes."
# From the action's own folder, so that a rust-toolchain file in the workspace has no say.
cd "$source_dir"
cargo install --path . --root "$root" --no-default-features --locked
finish "$root/bin/beltline" "built from the action's source"
