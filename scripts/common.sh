# shellcheck shell=bash
# Sourced by the other scripts. Moves to the top of the checkout, and puts .venv first on PATH.
# macOS has bash 3.2, which has no mapfile, and takes an empty array for an unset one.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH=$PWD/.venv/bin:$PATH
export PIP_DISABLE_PIP_VERSION_CHECK=1
is_mac() { [[ $OSTYPE == darwin* ]]; }
if is_mac; then cores=$(sysctl -n hw.logicalcpu); else cores=$(nproc); fi
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}
# With these, ccache serves a checkout in another folder too.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

clock() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }
step() { printf '\n== %s (%s)\n' "$1" "$(clock $SECONDS)"; }

# Usage: run_parts "FUNCTION..." CHOSEN... Runs each in a shell of its own.
run_parts() {
  local part
  for part in "${@:2}"; do
    [[ " $1 " == *" $part "* ]] || { echo "There is no part '$part'. The parts are: $1." >&2 && exit 2; }
  done
  for part in "${@:2}"; do ("$part"); done
  step "All passed"
}

# Sets the array `listed` to the lines of a file in requirements/.
read_list() {
  local line
  listed=()
  while read -r line; do [[ $line == '#'* ]] || listed+=("$line"); done <"requirements/$1.txt"
}

# Usage: report_progress LABEL LOG. Every few seconds, says how far Ninja is, or how long it has been.
report_progress() {
  local start=$SECONDS first=0 first_at=0 seen=0 end=0 finished total
  while sleep "${RUSSET_PROGRESS_SECONDS:-5}" >/dev/null 2>&1; do
    read -r finished total < <(sed -n 's|^ *\[\([0-9]*\)/\([0-9]*\)\].*|\1 \2|p' "$2" | tail -n 1) || finished=0
    # The steps that end at once say nothing of the pace, and those under way are about half done.
    if ((first == 0 || SECONDS - start <= 10)); then
      first=$finished first_at=$SECONDS
    elif ((finished > seen)); then
      end=$((first_at + (SECONDS - first_at) * (total - first) * 2 / ((finished - first) * 2 + cores)))
    fi
    seen=$finished
    if ((end > SECONDS)); then
      echo "$1: $finished of $total steps, about $(clock $((end - SECONDS))) left"
    elif ((finished > 0)); then
      echo "$1: $finished of $total steps, $(clock $((SECONDS - start))) so far"
    else
      echo "$1: $(clock $((SECONDS - start))) so far"
    fi
  done
}

# Usage: with_progress LABEL COMMAND... Shows the command's own output only if it fails.
with_progress() (
  log=$(mktemp)
  report_progress "$1" "$log" &
  # The command stays in the foreground, where Ctrl-C reaches it.
  trap 'kill $!; rm -f "$log"' EXIT
  "${@:2}" >"$log" 2>&1 || {
    status=$?
    cat "$log" >&2
    exit $status
  }
)

# Installs those of the named Debian packages that are missing.
apt_install() {
  local package missing=() as_root=(env)
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Assuming that you have the equivalents of: $*" >&2
    return
  fi
  for package; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || { sudo true && as_root=(sudo env); }
  with_progress "Reading the package lists" "${as_root[@]}" apt-get update -qq
  with_progress "Installing" "${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# The same for Homebrew.
brew_install() {
  local package installed missing=()
  installed=$(brew list --formula -1) || { echo "Install Homebrew, or the equivalents of: $*" >&2 && return 1; }
  for package; do grep -qxE "$package(@.*)?" <<<"$installed" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  echo "Installing with Homebrew: ${missing[*]}"
  with_progress "Installing" brew install "${missing[@]}"
}

# Installs the system's packages but those in `unwanted`, any further Debian ones that are named, and .venv.
install_build_tools() {
  local package wanted=()
  if is_mac; then read_list homebrew; else read_list debian; fi
  for package in "${listed[@]}"; do [[ " ${unwanted:-} " == *" $package "* ]] || wanted+=("$package"); done
  if is_mac; then brew_install "${wanted[@]}"; else apt_install "${wanted[@]}" "$@"; fi
  [[ -x .venv/bin/pip ]] || with_progress "Making .venv" python3 -m venv .venv
  read_list build
  echo "Installing with pip, into .venv: ${listed[*]}"
  with_progress "Installing" pip install --requirement requirements/build.txt
}

install_test_tools() {
  install_build_tools libgmock-dev libgtest-dev mesa-vulkan-drivers vulkan-validationlayers
  if is_mac; then brew_install googletest; fi
  with_progress "Installing" pip install --requirement requirements/test.txt
}

# Usage: install_russet FOLDER NAME=VALUE... Installs the command and the Python package with the
# first pip on PATH. The build stays in FOLDER, so the next one is incremental and the C++ tests
# share its library. The other arguments are CMake's.
install_russet() {
  local folder=$1
  shift
  with_progress "Building" pip install --verbose --no-compile --no-build-isolation \
    --config-settings=build-dir="$folder" "${@/#/--config-settings=cmake.define.}" .
}

# Usage: run_tests FOLDER [PYTEST'S ARGUMENTS...], after install_russet with RUSSET_TESTS=ON.
run_tests() {
  step "Python tests"
  rm -rf build/kept-files
  mkdir build/kept-files
  pytest --numprocesses auto --keep-files=build/kept-files "${@:2}"

  step "C++ tests"
  RUSSET_KEPT_FILES=$PWD/build/kept-files \
    ctest --test-dir "$1" --parallel "$cores" --output-on-failure --no-tests=error
}

# Usage: make_conda_environment FOLDER PACKAGE... It is kept while the packages stay the same.
make_conda_environment() {
  [[ $(cat "$1/packages.txt" 2>/dev/null) != "${*:2}" ]] || return 0
  echo "Installing from conda-forge, into $1: ${*:2}"
  rm -rf "$1"
  with_progress "Installing" micromamba create --yes --prefix "$1" --channel conda-forge "${@:2}"
  echo "${*:2}" >"$1/packages.txt"
}

python_version() { python -c 'import sysconfig; print(sysconfig.get_python_version())'; }

# Runs a Python that has PyTorch, whose CPU build on conda-forge is a tenth the size of PyPI's. It
# finds Russet and the other packages in .venv.
with_torch() {
  local version
  version=$(python_version)
  make_conda_environment "$PWD/build/torch" "python=$version" pytorch-cpu=2.13 torchvision
  PYTHONPATH=$PWD/.venv/lib/python$version/site-packages OMP_NUM_THREADS=1 \
    build/torch/bin/python "$@"
}

quantize_example() {
  russet quantize examples/digits/digits.mlpackage --data examples/digits/calibration.npz \
    -o build/digits-int8.mlpackage --force
}
