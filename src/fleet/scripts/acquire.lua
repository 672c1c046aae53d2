-- Looks for an entry and, without one, takes the lease or queues for it. The script is atomic, so no replica
-- can miss both the entry that a holder stores and the lease that it releases.
local selectors_key, lease_key, waiting_key, outcome_key, marker_key, promoted_key = unpack(KEYS, 1, 6)
local first_entry_key = 7 -- Then one for each selector that the replica knows.
local mode, token, lease_ms, channel_prefix, is_selector_known = unpack(ARGV, 1, 5)
local waiting_since, own_token, promote_ms, max_entry_size = unpack(ARGV, 6, 9)
local rejected_ids, known_selectors = split_words(ARGV[10]), split_words(ARGV[11])
local has_fallback, honors_marker = ARGV[12] == '1', ARGV[13] == '1'

local best, best_key
for index = first_entry_key, #KEYS do
  local label = read_label(KEYS[index])
  if label and not contains(rejected_ids, label.id) and
      redis.call('STRLEN', KEYS[index]) <= tonumber(max_entry_size) and
      (not best or (label.is_fresh and not best.is_fresh) or
        (label.is_fresh == best.is_fresh and label.fetch_age_ms < best.fetch_age_ms)) then
    best, best_key = label, KEYS[index]
  end
end

local function make_reply(kind, detail)
  local fields = {kind, get_time_microseconds(), detail or ''}
  if best and kind ~= 'outcome' and kind ~= 'selectors' then
    fields[4], fields[5], fields[6] = best.id, best.remaining_ms, redis.call('GET', best_key)
  end
  return fields
end

if best and best.is_fresh then return make_reply('entry') end

-- An outcome applies only to requests that were waiting when it was written. A recent failure also applies to
-- requests that can use a stale entry, which reduces the load on a failing origin.
if waiting_since ~= '0' or has_fallback or (best and mode == 'lease') then
  local time, writer, outcome = string.match(to_text(redis.pcall('GET', outcome_key)) or '', '^(%d+) (%S+) (.*)$')
  if time and waiting_since == '0' and string.find(outcome, '^failed ') and get_time_microseconds() - time < 900000 then
    -- Only the replica can tell whether the request can use this stale entry.
    if not has_fallback then return make_reply('stale') end
    waiting_since = time - 1
  end
  if time and waiting_since ~= '0' and tonumber(time) > tonumber(waiting_since) and writer ~= own_token then
    return {'outcome', time, outcome, '', redis.call('PTTL', outcome_key), ''}
  end
end

-- Replicas must agree on the selector, or each would take a lease of its own. Until a response reveals it, the
-- first replica's guess is used, with the prefix `?`.
local listed, is_guess = read_selectors(selectors_key)
local must_follow = mode == 'lease' and is_selector_known == '0'

-- A replica is subscribed to its own channel for as long as it lives.
local holder = mode == 'lease' and to_text(redis.pcall('GET', lease_key))
local is_held = holder and redis.call('PUBSUB', 'NUMSUB', get_channel(channel_prefix, holder))[2] > 0

-- A fetch that began under the same wrong guess may be for this variant, so the replica waits for it first.
if (must_follow or not is_guess) and not (must_follow and is_held) then
  for index, selector in ipairs(listed) do
    if not contains(known_selectors, selector) or (must_follow and index == 1 and selector ~= known_selectors[1]) then
      return make_reply('selectors', table.concat(listed, ' '))
    end
  end
end
if mode ~= 'lease' then return make_reply('none', #listed > 0 and not is_guess and 'cacheable' or '') end

local marker = string.match(to_text(redis.pcall('GET', marker_key)) or '', '^[%l-]+$')
if marker and honors_marker then return make_reply('marked', marker) end

local result = 'granted'
if not redis.call('SET', lease_key, token, 'NX', 'PX', lease_ms) then
  if is_held then
    if promote_ms ~= '0' and redis.call('SET', promoted_key, token, 'NX', 'PX', promote_ms) then
      return make_reply('promoted')
    end
    if type(redis.pcall('SADD', waiting_key, token)) == 'table' then
      redis.call('DEL', waiting_key)
      redis.call('SADD', waiting_key, token)
    end
    redis.call('PEXPIRE', waiting_key, lease_ms)
    return make_reply('held')
  end
  redis.call('SET', lease_key, token, 'PX', lease_ms)
  result = 'taken'
end
-- The selector that the lease is taken under must last as long as it does.
if #listed == 0 and must_follow then
  redis.call('SET', selectors_key, '? ' .. known_selectors[1], 'PX', lease_ms)
elseif #listed > 0 and redis.call('PTTL', selectors_key) < tonumber(lease_ms) then
  redis.call('PEXPIRE', selectors_key, lease_ms)
end
return make_reply(result)
