# Owns one throwaway server, in the folder that it is started in. It reads a command a line, leaves
# what that prints in the file `output`, and answers with its status. The end of its input means
# that the owner has gone, however that came about, and so it removes the server.

bin=$1
folder=$PWD
postmaster=''
export LC_ALL=C PGCONNECT_TIMEOUT=30

# await COMMAND...: until it succeeds, for a minute or more.
await() {
  tries=6000
  until "$@"; do
    [ $((tries -= 1)) -gt 0 ] || { echo "waited in vain for: $*" && return 1; }
    sleep 0.01
  done
}

# none_in STATES PID...: whether no such process is in one of these states.
none_in() {
  states=$1 && shift
  for pid; do ! grep -qs "^State:.[$states]" "/proc/$pid/status" || return 1; done
}

# Each backend leads a process group of its own, so they are found by their parent.
children() { grep -ls "^PPid:.$postmaster\$" /proc/[0-9]*/status | cut -d / -f 3; }

is_running() { [ -n "$postmaster" ] && grep -qs "^PPid:.$self\$" "/proc/$postmaster/status"; }
is_ready() { grep -Eqs '^(ready|standby)' data/postmaster.pid; }
has_ended() { ! is_running || none_in ^Z "$postmaster"; }
has_settled() { is_ready || has_ended; }

create() {
  echo "$1" >password
  "$bin/initdb" --pgdata=data --username=postgres --pwfile=password --auth=scram-sha-256 \
    --encoding=UTF8 --locale=C --no-sync
}

copy() {
  PGPASSWORD=$1 "$bin/pg_basebackup" --pgdata=data --host=127.0.0.1 --port="$2" \
    --username=postgres --write-recovery-conf --checkpoint=fast --no-sync
}

certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 \
    -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1 \
    -keyout data/server.key -out data/server.crt
}

start() {
  has_ended || return 0
  rm -f data/postmaster.pid .s.PGSQL.*
  "$bin/postgres" -D "$folder/data" >>log 2>&1 &
  postmaster=$!
  await has_settled && is_ready || { tail log && return 1; }
}

# stop SIGNAL
stop() {
  is_running || return 0
  thaw
  kill "-$1" "$postmaster"
  await has_ended
}

freeze() {
  is_running || { echo 'it is stopped' && return 1; }
  # The postmaster comes first, so that it has no more children.
  kill -STOP "$postmaster"
  await none_in RSD "$postmaster" || return
  family="$(children) $postmaster"
  kill -STOP $family
  await none_in RSD $family
}

thaw() { ! is_running || kill -CONT $(children) "$postmaster" || true; }

crash() {
  is_running || return 0
  freeze
  kill -KILL $family
  await none_in ^Z $family || return
  # The one piece of shared memory that outlives its processes.
  ipcrm -m $(sed -n '7s/.* //p' data/postmaster.pid) || true
}

promote() { "$bin/pg_ctl" promote --pgdata=data; }

serve() {
  read -r self _ </proc/self/stat
  trap 'crash >/dev/null 2>&1; cd / && rm -rf "$folder"' EXIT
  trap exit HUP INT TERM
  trap '' PIPE
  umask 077
  while read -r command; do
    $command </dev/null >output 2>&1
    echo $?
  done
}

# In the background it is no descendant of the owner, which ctest kills with all its descendants.
exec 3<&0
serve <&3 3<&- &
