#!/bin/sh
# Prints a text file as a C string that is named after it: viewer.js becomes embedded_viewer_js.
set -eu
bytes=$(od -An -v -to1 "$1")
echo "const char embedded_$(basename "$1" | tr . _)[] ="
echo "$bytes" | sed 's/ /\\/g; s/.*/"&"/'
echo ';'
