-- For wrk: reads of random customers of two tenants, and every Nth request an order. N is the
-- argument, and 0 means none. The requests are made beforehand, so that wrk stays cheap.

local requests, last = {}, 0

function init(arguments)
  local orders_every = tonumber(arguments[1])
  for i = 1, 20000 do
    local tenant = math.random(2) == 1 and "north" or "south"
    local path = string.format("/tenants/%s/customers/%d", tenant, math.random(10000))
    if orders_every > 0 and i % orders_every == 0 then
      requests[i] = wrk.format("POST", path .. "/orders", {["Content-Type"] = "application/json"},
                               '{"amount":1}')
    else
      requests[i] = wrk.format("GET", path, {})
    end
  end
end

function request()
  last = last % #requests + 1
  return requests[last]
end

-- wrk counts a status of 400 or more as an error, and neither service gives 1xx or 3xx.
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "seconds": %f, "p99 ms": %f, "errors": %d}',
                      summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3,
                      errors.connect + errors.read + errors.write + errors.timeout + errors.status))
end
