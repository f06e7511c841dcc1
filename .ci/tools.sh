# shellcheck shell=bash
# Tools that Debian 12 lacks. Source it from the top of the checkout.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/mpitally-ci

# from_conda_forge FOLDER PACKAGE FILE: installs PACKAGE in $tools/FOLDER, unless FILE is there.
from_conda_forge() {
  [ -e "$tools/$1/$3" ] && return
  command -v micromamba >/dev/null || return 1
  rm -rf "${tools:?}/$1"
  micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$2" >/dev/null
}

# The version is fixed because the formatter's style changes between releases.
provide_ruff() {
  command -v ruff >/dev/null && return
  if ! from_conda_forge ruff ruff=0.16 bin/ruff; then
    python3 -m venv "$tools/ruff"
    "$tools/ruff/bin/pip" install --quiet 'ruff==0.16.*'
  fi
  # Only ruff goes on the PATH: the Python beside it has none of Debian's packages.
  mkdir -p "$tools/bin"
  ln -sf "$tools/ruff/bin/ruff" "$tools/bin/"
  PATH=$tools/bin:$PATH
}

# Some tests compare mpitally with PAPI itself. Without one they are skipped, and say so.
provide_papi() {
  if [ -z "${MPITALLY_TEST_PAPI:-}" ] && from_conda_forge papi papi=7.2.0 include/papi.h; then
    export MPITALLY_TEST_PAPI=$tools/papi
  fi
}

provide_open_mpi_5() {
  if [ -z "${MPITALLY_TEST_OPENMPI5:-}" ] && from_conda_forge openmpi5 openmpi=5 bin/mpirun; then
    export MPITALLY_TEST_OPENMPI5=$tools/openmpi5
  fi
}

provide_node_modules() {
  if ! command -v npm >/dev/null; then install_packages <(echo npm); fi
  npm ci --silent --no-audit --no-fund
}
