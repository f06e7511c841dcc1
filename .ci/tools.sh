# shellcheck shell=bash
# Tools that Debian 12 lacks. Source it from the top of the checkout.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/mpitally-ci

# from_conda_forge FOLDER PACKAGES FILE: installs PACKAGES in $tools/FOLDER, unless FILE is there.
from_conda_forge() {
  [ -e "$tools/$1/$3" ] && return
  command -v micromamba >/dev/null || return 1
  rm -rf "${tools:?}/$1"
  local packages
  read -ra packages <<<"$2"
  micromamba create --quiet --yes --prefix "$tools/$1" -c conda-forge "${packages[@]}" >/dev/null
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

# NVIDIA's header, against which the tests build a stand-in for its library.
provide_nvml() {
  local header
  header=targets/$(uname -m | sed s/aarch64/sbsa/)-linux/include/nvml.h
  if [ -z "${MPITALLY_TEST_NVML:-}" ] && from_conda_forge nvml cuda-nvml-dev "$header"; then
    export MPITALLY_TEST_NVML=$tools/nvml/$header
  fi
}

# The real CUPTI, and the headers for a stand-in.
provide_cupti() {
  local folder
  folder=targets/$(uname -m | sed s/aarch64/sbsa/)-linux
  if [ -z "${MPITALLY_TEST_CUPTI:-}" ] &&
    from_conda_forge cupti 'cuda-cupti-dev=13 cuda-cudart-dev cuda-crt' "$folder/include/cupti.h"; then
    export MPITALLY_TEST_CUPTI=$tools/cupti/$folder
  fi
}

provide_nvtx() {
  local header=targets/$HOSTTYPE-linux/include/nvtx3/nvToolsExt.h
  if [ -z "${MPITALLY_TEST_NVTX:-}" ] && from_conda_forge nvtx cuda-nvtx-dev "$header"; then
    export MPITALLY_TEST_NVTX=$tools/nvtx
  fi
}

# provide_mpi VARIABLE FOLDER PACKAGE: sets VARIABLE to the prefix of that MPI, unless it is set.
provide_mpi() {
  if [ -z "${!1:-}" ] && from_conda_forge "$2" "$3" bin/mpiexec; then export "$1=$tools/$2"; fi
}

provide_other_mpis() {
  provide_mpi MPITALLY_TEST_OPENMPI5 openmpi5 openmpi=5
  provide_mpi MPITALLY_TEST_MPICH5 mpich5 mpich=5
  provide_mpi MPITALLY_TEST_MVAPICH mvapich mvapich=4.1
  provide_mpi MPITALLY_TEST_SCIENCE science 'mpi4py petsc4py scipy h5py=*=mpi_mpich*'
  provide_mpi MPITALLY_TEST_LAMMPS lammps 'lammps=*=cpu*mpi_openmpi*'
  provide_mpi MPITALLY_TEST_IMPI impi impi_rt=2021.17
}

# Every version of CPython keeps its frames in another way.
provide_pythons() {
  [ -n "${MPITALLY_TEST_PYTHONS:-}" ] && return
  local version
  for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
    from_conda_forge "python$version" "python=$version" bin/python3 || return 0
  done
  from_conda_forge py-spy py-spy bin/py-spy || return 0
  export MPITALLY_TEST_PYTHONS=$tools
}

# It is only unpacked, since installing it would make it the BLAS of every program.
provide_openblas() {
  local folder=$tools/openblas/usr/lib/$HOSTTYPE-linux-gnu/openblas-serial
  if [ ! -d "$folder" ] && mkdir -p "$tools/openblas"; then
    (cd "$tools/openblas" && apt-get -qq download libopenblas0-serial && dpkg -x ./*.deb .)
  fi
  if [ -d "$folder" ]; then export MPITALLY_TEST_OPENBLAS=${MPITALLY_TEST_OPENBLAS:-$folder}; fi
}

provide_apptainer() {
  if [ -z "${MPITALLY_TEST_APPTAINER:-}" ] && from_conda_forge apptainer apptainer bin/apptainer; then
    export MPITALLY_TEST_APPTAINER=$tools/apptainer
  fi
}

provide_node_modules() {
  if ! command -v npm >/dev/null; then install_packages <(echo npm); fi
  npm ci --prefix analysis/html --silent --no-audit --no-fund
}
