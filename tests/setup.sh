# shellcheck shell=bash
# The set-up that examples/run, tests/run, bench/run and CI share: packages, the build, and a
# throwaway PostgreSQL. Sourcing it moves to the top of the checkout.

set -euo pipefail
CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

build_packages=(g++ cmake ninja-build libasio-dev libpq-dev libconcurrentqueue-dev liburing-dev catch2
  pkgconf prometheus-cpp-dev nlohmann-json3-dev libcpp-httplib-dev)
# shellcheck disable=SC2034  # For the scripts that source this one.
command_packages=(libtomlplusplus-dev libcli11-dev) qt_packages=(qcoro-qt6-dev qt6-base-dev)
server_pid=''
temporary_files=()

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

# show_usage SCRIPT ARGUMENT: prints the script's opening comment, and fails unless asked for help.
show_usage() {
  sed -n '2,/^$/s/^# \?//p' "$1"
  if [[ $2 == -h || $2 == --help ]]; then exit 0; else exit 2; fi
}

clean_up() {
  trap '' INT TERM HUP PIPE
  if ((${#temporary_files[@]} > 0)); then as_root rm -f "${temporary_files[@]}"; fi
  if [[ -n $server_pid ]]; then
    exec {server_input}>&-
    wait "$server_pid" || true
  fi
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

# --- Packages

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  # Any packaged version of the server will do.
  if [[ $1 == postgresql ]] && compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then return; fi
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Keeps the postgresql package from creating and starting a server of its own, until clean_up.
forbid_system_cluster() {
  local dir=/etc/postgresql-common/createcluster.d
  temporary_files+=("$dir/copool.conf")
  as_root mkdir -p "$dir"
  echo 'create_main_cluster = false' | as_root tee "$dir/copool.conf" >/dev/null
}

# Only the programs of these packages are wanted, so their services are not to start, now or at boot.
forbid_service() {
  if [[ ! -d /run/systemd/system ]]; then return; fi
  say "Masking the $1 service. To use it: systemctl unmask $1"
  as_root systemctl --quiet mask "$1"
}

# install_packages [PACKAGE...]: these and what the build needs, where they are missing.
install_packages() {
  local wanted=("${build_packages[@]}" "$@") missing=() package
  if ! grep -qsx 'ID=debian' /etc/os-release; then
    say "This isn't Debian, so nothing is installed. Needed, by Debian 12's names: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return; fi

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    fail "Packages are missing, and so is sudo. As root, run: apt-get install ${missing[*]}"
  fi
  say "Installing the missing Debian packages: ${missing[*]}"
  if [[ " ${missing[*]} " == *' postgresql '* ]]; then forbid_system_cluster; fi
  for package in "${missing[@]}"; do
    if [[ $package == pgbouncer || $package == prometheus ]]; then forbid_service "$package"; fi
  done
  local apt=(env DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 apt-get -qq -o DPkg::Lock::Timeout=120)
  as_root "${apt[@]}" update || say "Going on with the package lists as they are."
  local log
  log=$(as_root "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" 2>&1) ||
    fail "$log"$'\n'"Nothing was removed. To decide for yourself, run: apt-get install ${missing[*]}"
}

# --- The build

configure() { cmake --preset "$1" >/dev/null; }

# build PRESET TARGET...
build() {
  build_dir=build/$1
  say "Building in $build_dir"
  configure "$1"
  cmake --build --preset "$1" --parallel "$(nproc)" --target "${@:2}" throwaway_server >&2
}

# --- The server

# After build, starts a server that lasts until the script ends. Sets server_conninfo and
# server_bindir.
start_server() {
  unset "${!PG@}"
  export LC_ALL=C.UTF-8
  coproc server { exec "$build_dir/src/testing/throwaway_server" max_connections=400; }
  server_pid=$! server_input=${server[1]}
  # shellcheck disable=SC2034  # For the script that sources this one.
  { read -r server_conninfo && read -r server_bindir; } <&"${server[0]}" ||
    fail "PostgreSQL didn't start."
  say "Started a throwaway PostgreSQL: ${server_conninfo%% user=*}"
}
