# shellcheck shell=bash
# The set-up that examples/run, tests/run, bench/run and CI share: packages, the build, and a
# throwaway PostgreSQL. Sourcing it moves to the top of the checkout.

set -euo pipefail
CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

build_packages=(g++ cmake ninja-build libasio-dev libpq-dev libconcurrentqueue-dev liburing-dev catch2)
server_dir=''
no_cluster_file=''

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
  if [[ -n $no_cluster_file ]]; then as_root rm -f "$no_cluster_file"; fi
  if [[ -n $server_dir ]]; then
    run_server_tool pg_ctl stop --pgdata=data --mode=immediate &>/dev/null || true
    rm -rf "$server_dir"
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
  no_cluster_file=$dir/copool.conf
  as_root mkdir -p "$dir"
  echo 'create_main_cluster = false' | as_root tee "$no_cluster_file" >/dev/null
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
  local apt=(env DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 apt-get -qq -o DPkg::Lock::Timeout=120)
  as_root "${apt[@]}" update || say "Going on with the package lists as they are."
  local log
  log=$(as_root "${apt[@]}" install --no-install-recommends "${missing[@]}" 2>&1) || fail "$log"
}

# --- The build

configure() { cmake --preset "$1" >/dev/null; }

# build PRESET TARGET...
build() {
  say "Building in build/$1"
  configure "$1"
  cmake --build --preset "$1" --parallel "$(nproc)" --target "${@:2}" >&2
}

# --- The server

find_server_bindir() {
  local initdb
  initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort --version-sort | tail -n 1) ||
    initdb=$(command -v initdb) ||
    fail "PostgreSQL's initdb isn't on the PATH."
  dirname -- "$(realpath -- "$initdb")"
}

# Runs one of PostgreSQL's programs in the server's folder, as that folder's owner.
run_server_tool() {
  local as_owner=()
  if ((EUID == 0)); then
    as_owner=(setpriv --reuid="$(stat -c %u "$server_dir")" --regid="$(stat -c %g "$server_dir")"
      --clear-groups)
  fi
  (cd "$server_dir" && "${as_owner[@]}" "$server_bindir/$1" "${@:2}")
}

make_server_dir() {
  if ((EUID != 0)); then
    server_dir=$(mktemp -d --tmpdir copool.XXXXXXXX)
    return
  fi
  # PostgreSQL refuses to run as root, and root's TMPDIR may be closed to other users.
  local owner=postgres
  id "$owner" &>/dev/null || owner=nobody
  server_dir=$(mktemp -d /tmp/copool.XXXXXXXX)
  chown "$owner:" "$server_dir"
}

# Starts a server that lasts until the script ends. Sets server_conninfo and server_bindir.
start_server() {
  unset "${!PG@}"
  export LC_ALL=C.UTF-8
  server_bindir=$(find_server_bindir)
  make_server_dir

  local password port
  password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "$password" >"$server_dir/password"
  chown --reference="$server_dir" "$server_dir/password"
  run_server_tool initdb --pgdata=data --username=postgres --pwfile=password --auth=scram-sha-256 \
    --encoding=UTF8 --locale=C --no-sync >/dev/null
  cat >>"$server_dir/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 400
fsync = off
timezone = 'UTC'
CONF

  # Only binding a port proves it free. These lie below the range of outgoing connections.
  for port in $(shuf --input-range=20000-32000 --head-count=20); do
    if run_server_tool pg_ctl start --pgdata=data --log=log --options="-p $port" &>/dev/null; then
      # shellcheck disable=SC2034  # For the script that sources this one.
      server_conninfo="host=127.0.0.1 port=$port user=postgres password=$password dbname=postgres"
      say "Started a throwaway PostgreSQL on 127.0.0.1:$port"
      return
    fi
  done
  tail "$server_dir/log" >&2
  fail "PostgreSQL didn't start."
}
