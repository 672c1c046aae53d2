-- Stores the result of a fetch, releases its lease, and notifies the waiting replicas.
-- Returns 1 if a fresh entry of another fetch supersedes this one.
local selectors_key, lease_key, waiting_key, outcome_key, marker_key, entry_key, evicted_key = unpack(KEYS)
local token, channel_prefix, entry, selector, outcome, outcome_ms, marker, marker_ms = unpack(ARGV, 1, 8)
local rejected_ids, is_marker_active = split_words(ARGV[9]), ARGV[10] == '1'

local is_holder = redis.pcall('GET', lease_key) == token
local waiting = redis.pcall('SMEMBERS', waiting_key)
local is_superseded = false

local function record_selector(ttl)
  local listed, is_guess = read_selectors(selectors_key)
  local selectors = {selector}
  if not is_guess then
    ttl = math.max(ttl, redis.call('PTTL', selectors_key))
    for _, item in ipairs(listed) do
      if item ~= selector and #selectors < 4 then selectors[#selectors + 1] = item end
    end
  end
  redis.call('SET', selectors_key, table.concat(selectors, ' '), 'PX', string.format('%d', ttl))
end

-- The digest of the leader's credentials, if the previous outcome is an unshareable response.
local function get_previous_unshared()
  return string.match(to_text(redis.pcall('GETRANGE', outcome_key, 0, 255)) or '', '^%d+ %S+ unshared %S+ (%x+)')
end

-- One unshareable response that no request waited for may be an error page, and sets no marker.
local function should_set_marker()
  if is_marker_active or #waiting > 0 then return true end
  local previous = get_previous_unshared()
  return previous and previous == string.match(outcome, '^unshared %S+ (%x+)')
end

local function store_result()
  local new = parse_label(entry)
  if new then
    local old = read_label(entry_key)
    -- Two replicas can both assume that they hold the lease, so a fetch
    -- without the lease never replaces a fresh entry.
    if old and not contains(rejected_ids, old.id) and
        (old.fetch_age_ms < new.fetch_age_ms or (old.is_fresh and not is_holder)) then
      is_superseded = old.is_fresh
    elseif new.remaining_ms > 0 then
      redis.call('SET', entry_key, entry, 'PX', new.ttl)
    end
    record_selector(math.max(new.remaining_ms, tonumber(outcome_ms)))
    redis.call('DEL', marker_key)
    if get_previous_unshared() then redis.call('DEL', outcome_key) end
  elseif is_holder and selector ~= '' then
    record_selector(tonumber(outcome_ms))
  end
  if marker ~= '' and should_set_marker() then redis.call('SET', marker_key, marker, 'PX', marker_ms) end
  -- The outcome `entry` is a copy of an entry that may be stale before its waiters read it.
  if outcome ~= '' and (outcome ~= 'entry' or #waiting > 0) then
    local text = get_time_microseconds() .. ' ' .. token .. ' ' .. (outcome == 'entry' and entry or outcome)
    redis.call('SET', outcome_key, text, 'PX', outcome_ms)
  end
end

-- Storing comes first, because a full Redis refuses only a script's first write. The lease is released
-- even if storing fails.
local is_stored, failure = pcall(store_result)
local evicted = read_label(evicted_key)
if evicted and contains(rejected_ids, evicted.id) then redis.call('DEL', evicted_key) end
if is_holder then redis.call('DEL', lease_key) end
if #waiting > 0 then
  redis.call('DEL', waiting_key)
  for _, waiter in ipairs(waiting) do redis.call('PUBLISH', get_channel(channel_prefix, waiter), waiter) end
end
if not is_stored then return redis.error_reply(type(failure) == 'table' and failure.err or tostring(failure)) end
return is_superseded and 1 or 0
