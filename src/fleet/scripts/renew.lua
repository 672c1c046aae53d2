-- Extends a lease for its holder. Returns 0 if it has been lost.
local selectors_key, lease_key = unpack(KEYS)
local token, lease_ms = unpack(ARGV)

if redis.pcall('GET', lease_key) ~= token then return 0 end
-- The selector that the lease was taken under must last as long.
if redis.call('PTTL', selectors_key) < tonumber(lease_ms) then redis.call('PEXPIRE', selectors_key, lease_ms) end
return redis.call('PEXPIRE', lease_key, lease_ms)
