#!/bin/sh
# Runs every check in tests/. A line there is: command|input|expected output
cd "$(dirname "$0")" || exit
cat tests/*.txt | {
  passed=0 failed=0
  while IFS='|' read -r command input expected; do
    actual=$(printf '%s\n' "$input" | sh words.sh "$command" 2>&1)
    if [ "$actual" = "$expected" ]; then
      passed=$((passed + 1))
      echo "ok    $command '$input'"
    else
      failed=$((failed + 1))
      echo "FAIL  $command '$input': expected '$expected', got '$actual'"
    fi
  done
  echo "$passed passed, $failed failed"
  [ "$failed" -eq 0 ]
}
