#!/usr/bin/env bash
# tidy.sh UNIT, from the root of a built checkout
#
# Runs clang-tidy on one unit, unless it has passed before with the same options and the same bytes in every file
# that it includes. Passes are remembered in ~/.cache/warpmark-lint.
set -euo pipefail
unit=$1
passes=${XDG_CACHE_HOME:-$HOME/.cache}/warpmark-lint

command=$(jq -r --arg unit "$unit" 'first(.[] | select(.file == $unit)).command' build/compile_commands.json)
object=$(sed -E 's/.* -o ([^ ]+).*/\1/' <<<"$command")
mapfile -t inputs < <(ninja -C build -t deps "$object" | sed -n 's/^    //p')
key=$({
  clang-tidy-19 --version
  cat .clang-tidy scripts/lint "$0" "$unit"
  echo "${command//"$PWD"/}"
  (cd build && cat /dev/null "${inputs[@]}")
} | sha256sum | cut -c 1-64) || inputs=()

if ((${#inputs[@]})) && [[ -e $passes/$key ]]; then exit 0; fi
clang-tidy-19 -p build/lint --config-file=.clang-tidy --quiet --extra-arg=-w --extra-arg=-fno-caret-diagnostics "$unit"
mkdir -p "$passes"
touch "$passes/$key"
