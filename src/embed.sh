#!/bin/sh
# Prints a file as a C string that is named after it: viewer.js becomes embedded_viewer_js and embedded_viewer_js_size.
set -eu
bytes=$(od -An -v -to1 "$1")
name=embedded_$(basename "$1" | tr . _)
echo "_Alignas(8) const char ${name}[] ="
echo "$bytes" | sed 's/ /\\/g; s/.*/"&"/'
echo ';'
echo "const unsigned long ${name}_size = sizeof $name - 1;"
