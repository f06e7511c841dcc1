# shellcheck shell=bash
# What the quick start, the test command and CI share. Source it from the top of the checkout.

build=$(realpath -m "${BUILD_DIR:-build}")

# install_packages LIST...: installs those Debian packages of the list files that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; going on as if the packages in $* were installed." >&2
    return
  fi
  local package missing=() as_root=()
  while read -r package; do
    if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
      missing+=("$package")
    fi
  done < <(sort -u "$@" | grep .)
  if [ ${#missing[@]} = 0 ]; then return; fi

  echo "== Installing ${missing[*]}"
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. Have root run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3
    -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
  # One broken source does not matter if the others have the packages.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# configure_mpitally [CMAKE-OPTION...]: configures $build. Compiling each target as one file takes a
# fraction of the time on a few cores; a tree that is already configured keeps its own choice.
configure_mpitally() {
  local first_time=()
  if [ ! -f "$build/CMakeCache.txt" ]; then
    first_time=(-G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
  fi
  echo "== Building in $build"
  cmake -S . -B "$build" --log-level=WARNING "${first_time[@]}" "$@"
}

# build_mpitally [CMAKE-OPTION...]
build_mpitally() {
  configure_mpitally "$@" && cmake --build "$build" --parallel "$(nproc)"
}
