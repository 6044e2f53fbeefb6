# shellcheck shell=bash
# Sourced by the other scripts. Moves to the top of the checkout, and puts .venv first on PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH=$PWD/.venv/bin:$PATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# With these, ccache serves a checkout in another folder too.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

step() {
  printf '\n== %s (%d:%02d)\n' "$1" $((SECONDS / 60)) $((SECONDS % 60))
}

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Assuming that you have the equivalents of: $*" >&2
    return
  fi
  for package; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Installs the system's packages, and makes .venv.
install_build_tools() {
  local packages
  mapfile -t packages < <(grep -v '^#' requirements/debian.txt)
  apt_install "${packages[@]}"
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  pip install --quiet --requirement requirements/build.txt
}

install_test_tools() {
  install_build_tools
  apt_install libgmock-dev libgtest-dev mesa-vulkan-drivers vulkan-validationlayers
  pip install --quiet --requirement requirements/test.txt
}

# Installs the command and the Python package in .venv. The build stays in build/pip, so the next
# one is incremental and the C++ tests share its library. Arguments are CMake's, as NAME=VALUE.
install_russet() {
  pip install --quiet --no-build-isolation --config-settings=build-dir=build/pip \
    "${@/#/--config-settings=cmake.define.}" .
}

# Runs a Python that has PyTorch, whose CPU build on conda-forge is a tenth the size of PyPI's. It
# finds Russet and the other packages in .venv.
with_torch() {
  local version
  version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
  [[ -x build/torch/bin/python ]] ||
    micromamba create --yes --quiet --prefix "$PWD/build/torch" --channel conda-forge \
      "python=$version" pytorch-cpu=2.13 torchvision
  PYTHONPATH=$PWD/.venv/lib/python$version/site-packages OMP_NUM_THREADS=1 \
    build/torch/bin/python "$@"
}

quantize_example() {
  russet quantize examples/digits/digits.mlpackage --data examples/digits/calibration.npz \
    -o build/digits-int8.mlpackage --force
}
