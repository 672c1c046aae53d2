-- Prepended to acquire.lua and finish.lua. A key may hold any type or value, so every read is a pcall, and an
-- unreadable value counts as absent.

local function to_text(reply)
  return type(reply) == 'string' and reply or nil
end

local function split_words(text)
  local words = {}
  for word in string.gmatch(text or '', '%S+') do words[#words + 1] = word end
  return words
end

-- Returns the key's selectors, most recent first, and whether they are only a guess.
local function read_selectors(key)
  local words, selectors = split_words(to_text(redis.pcall('GET', key))), {}
  for _, word in ipairs(words) do
    if string.find(word, '^[nca]$') or string.find(word, "^[nca],[%l%d,!#$%%&'*+.^_`|~-]+$") then
      selectors[#selectors + 1] = word
    end
  end
  return selectors, words[1] == '?'
end

local function contains(list, value)
  for _, item in ipairs(list) do
    if item == value then return true end
  end
  return false
end

local function get_time_microseconds()
  local time = redis.call('TIME')
  return string.format('%d%06d', time[1], time[2])
end

-- Parses an entry's first line. Its key's TTL is the only clock: `remaining_ms` counts down from `ttl`.
local function parse_label(text, remaining_ms)
  local id, ttl, stale_ms, fetch_age_ms = string.match(text or '', '^herdgate/1 (%x+) (%d+) (%d+) (%d+)\n')
  if not id then return nil end
  remaining_ms = remaining_ms or tonumber(ttl)
  if remaining_ms < 0 then return nil end
  return {id = id, ttl = ttl, remaining_ms = remaining_ms, is_fresh = remaining_ms > tonumber(stale_ms),
          fetch_age_ms = fetch_age_ms + ttl - remaining_ms}
end

local function read_label(key)
  local start = to_text(redis.pcall('GETRANGE', key, 0, 95))
  return start and start ~= '' and parse_label(start, redis.call('PTTL', key)) or nil
end

-- A token begins with its replica's name.
local function get_channel(channel_prefix, token)
  return channel_prefix .. string.match(token, '^%w*')
end
