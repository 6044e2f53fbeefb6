# shellcheck shell=bash
# Sourced by the scripts that build with conda-forge's tools and libraries, in place of common.sh.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Usage: use_conda NAME PACKAGE... Makes the environment build/conda/NAME if it is missing, has
# builds look there first, and sets `prefix` to it.
use_conda() {
  prefix=$PWD/build/conda/$1
  make_conda_environment "$prefix" "${@:2}"
  export PATH=$prefix/bin:$PATH
  use_prefix "$prefix"
}

use_prefix() {
  export CMAKE_PREFIX_PATH=$1${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export PKG_CONFIG_PATH=$1/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}

# Usage: use_source_libraries FOLDER "a;b". Builds and installs them there, and has builds look there first.
use_source_libraries() {
  cmake -S cmake/source_libraries -B "$1/build" -G Ninja -DCMAKE_INSTALL_PREFIX="$1" -DLIBRARIES="$2" >/dev/null
  with_progress "Building ${2//;/, }" cmake --build "$1/build"
  use_prefix "$1"
}
