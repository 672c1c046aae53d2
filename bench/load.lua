-- wrk's script. Its arguments are a kind of request, a prefix for new keys, and any numbers that the kind needs.

local function make_purge_generator(key)
  local headers = { ["Content-Type"] = "application/json" }
  local bodies = { '{"url": "/%s"}', '{"tags": ["%s"]}', '{"prefix": "/%s/"}' }
  local count = 0
  return function()
    count = count + 1
    return wrk.format("POST", nil, headers, bodies[count % #bodies + 1]:format(key .. "-" .. count))
  end
end

local function make_new_url_generator(method, key)
  local before, after = wrk.format(method, wrk.path .. "?key=" .. key .. "-#"):match("(.*)#(.*)")
  local count = 0
  return function()
    count = count + 1
    return before .. count .. after
  end
end

local function make_mixed_size_generator(key, sizes)
  math.randomseed(1)
  local count = 0
  return function()
    count = count + 1
    return wrk.format("GET", ("%s/%s?key=%s-%d"):format(wrk.path, sizes[math.random(#sizes)], key, count))
  end
end

local function cycle_requests(total, format)
  local requests, count = {}, 0
  for number = 1, total do
    requests[number] = format(number)
  end
  return function()
    count = count % total + 1
    return requests[count]
  end
end

function init(args)
  local kind, prefix, number = args[1], args[2], tonumber(args[3])
  -- With no request function, wrk repeats one request without calling Lua.
  if kind == "PURGE" then
    request = make_purge_generator(prefix)
  elseif kind == "MISS" or kind == "WRITE" then
    request = make_new_url_generator(kind == "WRITE" and "DELETE" or "GET", prefix)
  elseif kind == "MIXED" then
    request = make_mixed_size_generator(prefix, { unpack(args, 3) })
  elseif kind == "UPLOAD" then
    wrk.method, wrk.body = "PUT", ("x"):rep(number)
  elseif kind == "KEYS" then
    request = cycle_requests(number, function(key) return wrk.format("GET", wrk.path .. "?key=" .. key) end)
  elseif kind == "VARIANTS" then
    request = cycle_requests(number, function(variant) return wrk.format("GET", nil, { Referer = "/" .. variant }) end)
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "seconds": %f, "bytes_read": %.0f, "p99_ms": %f, "socket_errors": %d, "bad_statuses": %d}',
    summary.requests, summary.duration / 1e6, summary.bytes, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.timeout, errors.status))
end
