#!/bin/sh
# Usage: sh words.sh COMMAND < TEXT
commands=$(dirname "$0")/commands

if [ ! -f "$commands/$1.sh" ]; then
  echo "words: no command called '$1'" >&2
  exit 2
fi
exec sh "$commands/$1.sh"
