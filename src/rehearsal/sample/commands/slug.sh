#!/bin/sh
# Turns a title into a name for a file or an address.
tr '[:upper:]' '[:lower:]' |
  sed 's/[^a-z0-9]/-/g'
