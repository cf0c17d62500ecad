#!/bin/sh
# Removes the spaces around each line.
sed -e 's/^ *//' -e 's/ *$//'
