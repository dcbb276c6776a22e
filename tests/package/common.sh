# shellcheck shell=sh
# Starts a test script, which takes the build folder, in an empty folder with a cache of its own.
set -eu
build=$(cd "$1" && pwd)
source=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export FRESHET_CACHE="$work/cache"
unset MAKEFLAGS LD_LIBRARY_PATH

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# prints TEXT COMMAND...
prints() {
  wanted=$1
  shift
  got=$("$@") || fail "$* exited with $?"
  [ "$got" = "$wanted" ] || fail "$* printed '$got', not '$wanted'"
}

# Installs in one place and moves the result to $1, so that no path to the first can be of use.
install_and_move() {
  cmake --install "$build" --prefix "$work/first" >install.log
  mv "$work/first" "$1"
}

# build_consumer FOLDER CMAKE-OPTION...: builds and runs a copy of the project in consumer/, and
# again after changing a header that only its kernels include.
build_consumer() {
  folder=$1
  shift
  cp -R "$source/tests/package/consumer" "$folder"
  cmake -S "$folder" -B "$folder/build" --log-level=WARNING "$@"
  cmake --build "$folder/build" --parallel "$(nproc)"
  prints 30 "$folder/build/app"
  echo '#define FACTOR 7' >"$folder/settings/factor.h"
  cmake --build "$folder/build"
  prints 60 "$folder/build/app"
}
