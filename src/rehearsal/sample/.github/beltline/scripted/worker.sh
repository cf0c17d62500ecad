#!/bin/sh
# The demo's scripted worker. It stands in for a model: it knows one patch for each of the demo's
# cards, and for any other request only writes a note. Its edits and test runs are real.
# Usage: worker.sh SECONDS, the pause between steps that lets a person follow the log.
set -eu
pause=$1

step() {
  sleep "$pause"
  printf '\n== %s\n' "$1"
}

number=$(sed -n '1s/.*#//p' "$BELTLINE_BRIEF")
title=$(sed -n '/^### The issue$/{n;n;n;p;q;}' "$BELTLINE_BRIEF")
echo "I am a script, not a model. The card: $title"

patch=
for known in "$(dirname "$0")"/cards/*.patch; do
  if [ "$title" = "$(head -n 1 "$known")" ] && git apply --check "$known" 2>/dev/null; then
    patch=$known
  fi
done

if [ -n "$patch" ]; then
  step "Add the checks, and watch them fail"
  git apply --include='tests/*' "$patch"
  sh test.sh || true
  step "Change the code"
  git apply --exclude='tests/*' "$patch"
  summary="I added checks for this card, saw them fail, and changed the code."
else
  step "Write the request down"
  mkdir -p requests
  cp "$BELTLINE_BRIEF" "requests/issue-$number.md"
  summary="A script cannot follow a new request, so I saved the brief that an agent would get as \`requests/issue-$number.md\`. For real work, run \`beltline demo --agent claude\`."
fi
git status --short

step "Run the tests"
outcome=pass
results=$(sh test.sh) || outcome=fail
echo "$results"
sleep "$pause"

printf '{"outcome":"%s","report":"%s\\n\\n%s\\n\\n%s"}\n' "$outcome" "$summary" \
  "\`sh test.sh\`: $(echo "$results" | tail -n 1)." \
  "*Written by the demo's scripted worker, not by a model.*" >"$BELTLINE_RESULT"
