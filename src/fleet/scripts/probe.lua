-- Fails unless Redis accepts writes and allows every command of the other scripts.
local key, channel = KEYS[1], ARGV[1]

for _, command in ipairs({
  {'SET', key, '', 'PX', 1000}, {'GET', key}, {'GETRANGE', key, 0, 0}, {'STRLEN', key}, {'PTTL', key}, {'DEL', key},
  {'SADD', key, ''}, {'SMEMBERS', key}, {'PEXPIRE', key, 1000}, {'DEL', key},
  {'XADD', key, '*', '', ''}, {'XRANGE', key, '-', '+'}, {'XREVRANGE', key, '+', '-'}, {'DEL', key},
  {'TIME'}, {'INFO', 'server'}, {'PUBSUB', 'NUMSUB', channel}, {'PUBLISH', channel, ''},
}) do
  local reply = redis.pcall(unpack(command))
  if type(reply) == 'table' and reply.err then return redis.error_reply(reply.err .. ' (' .. command[1] .. ')') end
end
return 1
