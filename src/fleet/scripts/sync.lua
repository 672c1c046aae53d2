-- Appends a replica's purges to the log, and returns the records that it has not applied yet.
-- A record's id is 0-N, and its one field holds `EPOCH NONCE PURGE`.
local log_key = KEYS[1]
local known_epoch, applied, applied_nonce, nonce, channel, max_records, page_size = unpack(ARGV, 1, 7)
local has_reconnected, first_purge = ARGV[8] == '1', 9

local function parse_first_record(records)
  local record = records[1]
  if not record then return nil end
  local epoch, record_nonce = string.match(record[2][2] or '', '^(%x+) (%x+) ')
  local number = tonumber(string.match(record[1], '^0%-(%d+)$') or '')
  return epoch and number and {epoch = epoch, nonce = record_nonce, number = number} or nil
end

local last = parse_first_record(redis.pcall('XREVRANGE', log_key, '+', '-', 'COUNT', 1))
if last and last.epoch == known_epoch then
  -- A Redis that was restored from a snapshot or a lagging replica has lost purges, and kept the purged entries.
  local last_applied = last.number == tonumber(applied) and last or
    parse_first_record(redis.call('XRANGE', log_key, '0-' .. applied, '0-' .. applied))
  if last.number < tonumber(applied) or (last_applied and last_applied.nonce ~= applied_nonce) then last = nil end
end

-- Detects the same loss if this replica never saw those purges, or if the snapshot has an older log. An epoch
-- begins with the run id of the server that created it.
local epoch
if has_reconnected or not last or last.epoch ~= known_epoch then
  local run = string.match(redis.call('INFO', 'server'), 'run_id:(%x%x%x%x%x%x%x%x)')
  epoch = run .. string.sub(nonce, 9)
  if last and string.sub(last.epoch, 1, 8) ~= run then last = nil end
end

local has_new_records = not last or #ARGV >= first_purge
local function append(purge)
  last.number = last.number + 1
  redis.call('XADD', log_key, 'MAXLEN', '~', max_records, string.format('0-%d', last.number), 'purge',
    last.epoch .. ' ' .. nonce .. ' ' .. purge)
end
if not last then
  redis.call('DEL', log_key)
  last = {epoch = epoch, number = 0}
  append('hard 0')
end
for index = first_purge, #ARGV do append(ARGV[index]) end
if has_new_records then redis.call('PUBLISH', channel, '') end

local reply = {last.epoch, last.number}
local from = last.epoch == known_epoch and applied + 1 or 1
if from <= last.number then
  for _, record in ipairs(redis.call('XRANGE', log_key, string.format('0-%d', from), '+', 'COUNT', page_size)) do
    reply[#reply + 1] = string.sub(record[1], 3) .. ' ' .. record[2][2]
  end
end
return reply
