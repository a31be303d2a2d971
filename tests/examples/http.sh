# shellcheck shell=bash disable=SC2154  # The variables are those of `check`, which sources this.
# The scenarios of the HTTP service.

customers=/tenants/north/customers

start_service() {
  start_until '^Listening' --port 0 "$@"
  port=$(sed -n 's|^Listening on http://127\.0\.0\.1:||p' "$output")
  [[ -n $port ]] || fail "it isn't on loopback"
  schema=$(sed -n 's/^The tenant north is in the new schema //p' "$output")
}

stop_service() {
  kill -TERM "$background"
  expect_exit 0
}

# expect_reply STATUS PATTERN PATH [CURL_OPTION...]: the pattern is sought in the head and the body.
expect_reply() {
  local reply
  reply=$(curl -q --silent --include --noproxy '*' --max-time 60 "${@:4}" "http://127.0.0.1:$port$3") ||
    fail "$3: curl's status is $?"
  [[ $reply == "HTTP/1.1 $1 "* && $reply =~ $2 ]] || fail "$3: expected $1 and $2, but got: $reply"
}

# expect_order STATUS PATTERN CUSTOMER BODY
expect_order() {
  expect_reply "$1" "$2" "$customers/$3/orders" --header 'Content-Type: application/json' --data "$4"
}

# connect VARIABLE TEXT: opens a connection, puts its descriptor in the variable, and sends the text.
connect() {
  local opened
  exec {opened}<>"/dev/tcp/127.0.0.1/$port"
  printf '%b' "$2" >&"$opened"
  printf -v "$1" %s "$opened"
}

# expect_rest DESCRIPTOR PATTERN: of all that comes until the service closes the connection.
expect_rest() {
  local rest
  rest=$(timeout 30 cat <&"$1") || fail "the connection wasn't closed in good order"
  [[ $rest =~ $2 ]] || fail "expected $2, but got: $rest"
}

expect_orders() {
  [[ $(sql "$conninfo" "SELECT count(*) FROM $schema.orders") == "$1" ]] || fail "not $1 orders"
}

await_session() {
  local query="SELECT count(*) FROM pg_stat_activity WHERE datname = '$name' AND $1"
  until (($(as_admin "$query") > 0)); do sleep 0.05; done
}

http_routes() {
  start_service
  expect_reply 200 '\{"id":7,"name":"customer 7","credit":100000\}$' "$customers/7?any=query"
  expect_order 201 '\{"order":1,"credit":99750\}$' 7 '{"amount": 250}'
  expect_reply 200 '"credit":99750\}$' $customers/7
  expect_reply 200 '"credit":100000\}$' /tenants/south/customers/7
  expect_order 409 'not enough credit' 7 '{"amount": 99751}'
  expect_orders 1

  expect_reply 200 'text/html.*Content-Security-Policy' /pool
  expect_reply 200 '"west"' /pool/figures.json
  expect_reply 200 'copool_budget_limit\{budget="server"\} 10.*' /pool/metrics
  expect_reply 200 'label="place_order"' /pool/metrics
  expect_reply 200 'application/json.*"north"' /pool/health

  # Two requests in one packet, and HEAD has no body.
  local both
  connect both "HEAD $customers/1 HTTP/1.1\r\n\r\nGET $customers/2 HTTP/1.1\r\nConnection: close\r\n\r\n"
  expect_rest "$both" '^HTTP/1.1 200 [^{]*HTTP/1.1 200 [^{]*\{"id":2,'
  stop_service
}

http_bad_input() {
  start_service
  local each
  for each in / /tenants /tenants/north/orders/7 $customers/7/ $customers/7/orders/1 /pools; do
    expect_reply 404 'no such route' "$each"
  done
  expect_reply 404 'figures.json' /pool/other
  expect_reply 404 'no such tenant' /tenants/east/customers/7
  expect_reply 404 'no such customer' $customers/10001
  expect_order 404 'no such customer' 10001 '{"amount": 1}'
  for each in '' x 7x 1.5 2147483648 "7'--"; do expect_reply 400 'the id' "$customers/$each"; done
  for each in '' '{' '[1]' '{}' '{"amount": '{0,-1,1.5,2147483648,null,'"1"'}'}'; do
    expect_order 400 'the amount' 7 "$each"
  done
  expect_reply 415 'send application/json' $customers/7/orders --data 'amount=1'
  expect_reply 405 'Allow: POST' $customers/7/orders
  expect_reply 405 'Allow: GET' $customers/7 --request DELETE
  expect_reply 405 'Allow: GET' /pool/health --request POST
  expect_reply 431 'Connection: close' $customers/7 --header "Long: $(printf '%09000d' 0)"
  expect_order 413 'Connection: close' 7 "$(printf '%070000d' 0)"

  local garbled
  connect garbled 'not HTTP at all\r\n\r\n'
  expect_rest "$garbled" '^HTTP/1.1 400 '
  expect_orders 0
  ! grep -Eq 'failed|warning' "$output" || fail "bad input was logged as a fault"
  stop_service

  expect_status 1 "$program" "$conninfo" --address nowhere &>>"$output"
  expect_line '^http: nowhere is no IP address$'
}

http_outage() {
  start_service
  as_admin "ALTER DATABASE $name ALLOW_CONNECTIONS false"
  expect_reply 503 'Retry-After: 1.*"nothing was done: try again"\}$' $customers/7
  expect_reply 503 '"north"' /pool/health
  expect_line '^A request failed: .*not currently accepting connections'
  as_admin "ALTER DATABASE $name ALLOW_CONNECTIONS true"
  until (expect_reply 200 '"id":7' $customers/7) >/dev/null; do sleep 0.1; done

  sql "$conninfo" "ALTER TABLE $schema.orders RENAME TO mislaid"
  expect_order 500 '\{"error":"the request failed"\}$' 7 '{"amount": 1}'
  expect_reply 200 '"credit":100000\}$' $customers/7
  stop_service
}

http_lost_commit() {
  start_service
  sql "$conninfo" "
    CREATE FUNCTION $schema.die() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER die AFTER INSERT ON $schema.orders INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION $schema.die()"
  expect_order 500 'may have been done: check before retrying' 7 '{"amount": 1}'
  expect_reply 200 '"credit":100000\}$' $customers/7
  stop_service
}

http_idle_timeout() {
  start_service --idle-timeout 1
  local silent unfinished answered
  connect silent ''
  connect unfinished "GET $customers/1 HT"
  connect answered "GET $customers/1 HTTP/1.1\r\n\r\n"
  expect_rest "$silent" '^$'
  expect_rest "$unfinished" '^$'
  expect_rest "$answered" '"id":1,'
  stop_service
}

http_stop() {
  start_service
  local idle busy holder
  exec {holder}> >("$COPOOL_TEST_BINDIR/psql" -Xq --dbname="$conninfo")
  echo "BEGIN; LOCK $schema.orders;" >&"$holder"
  await_session "state = 'idle in transaction' AND query LIKE 'LOCK%'"
  connect idle ''
  connect busy "POST $customers/7/orders HTTP/1.1\r\nContent-Type: application/json\r\n"
  printf 'Content-Length: 12\r\n\r\n{"amount":1}' >&"$busy"
  await_session "wait_event_type = 'Lock'"

  kill -TERM "$background"
  expect_rest "$idle" '^$'
  ! (connect idle '') 2>/dev/null || fail "it still accepts connections"
  await_session "wait_event_type = 'Lock'"

  echo 'COMMIT;' >&"$holder"
  exec {holder}>&-
  expect_rest "$busy" '^HTTP/1.1 201 .*Connection: close.*"credit":99999\}$'
  expect_exit 0
  expect_line '^Stopped$'
}
