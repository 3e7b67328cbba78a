-- Applies one commit, or none of it. Lua does not roll back, so every check comes before the first write.
--
-- KEYS[1]  the sender's slot, which holds the number of its last applied commit
-- ARGV[1]  this commit's number
-- ARGV[2…] entries, each a length and then that many words: the checks, then the writes
-- Returns  the outcome (ok, conflict or lease) and Redis's time
local time = redis.call('TIME')
local function reply(outcome) return {outcome, time[1], time[2]} end

local applied = redis.call('GET', KEYS[1])
if applied and tonumber(applied) >= tonumber(ARGV[1]) then
  redis.call('PEXPIRE', KEYS[1], 86400000) -- a write, so that a WAIT on this connection covers the first sending
  return reply('ok')
end

-- A key of the wrong type would stop the script halfway.
local types = {
  RPUSH = 'list', LTRIM = 'list', ledger = 'list', SADD = 'set', SREM = 'set', join = 'set', XADD = 'stream',
  ZADD = 'zset', ZREM = 'zset', ZREMRANGEBYSCORE = 'zset', HSET = 'hash', HDEL = 'hash', HINCRBY = 'hash', mark = 'hash', unmark = 'hash',
}
local found = {}
local function foreign(key, want)
  found[key] = found[key] or redis.call('TYPE', key).ok
  return found[key] ~= want and found[key] ~= 'none' and key
end

local i = 2
while i <= #ARGV do
  local word = ARGV[i + 1]
  local key = types[word] and (foreign(ARGV[i + 2], types[word])
    or word == 'ledger' and foreign(ARGV[i + 3], 'string')
    or (word == 'join' or word == 'mark' or word == 'unmark') and foreign(ARGV[i + 4], 'stream'))
  if key then return redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. found[key]) end
  i = i + tonumber(ARGV[i]) + 1
end

i = 2
while i <= #ARGV do
  local length, word, key = tonumber(ARGV[i]), ARGV[i + 1], ARGV[i + 2]
  local a, b, c = ARGV[i + 3], ARGV[i + 4], ARGV[i + 5]

  if word == 'revision' then -- key, header; empty for a record that must not exist
    if redis.call('GETRANGE', key, 0, math.max(#a, 1) - 1) ~= a then return reply('conflict') end
  elseif word == 'fewer' then -- set, limit
    if redis.call('SCARD', key) >= tonumber(a) then return reply('conflict') end
  elseif word == 'before' then -- milliseconds
    if time[1] * 1000 + time[2] / 1000 >= tonumber(key) then return reply('conflict') end
  elseif word == 'lease' then -- stream, entry, holder, term
    local held = redis.pcall('XPENDING', key, 'workers', a, a, 1)
    if not held or not held[1] or held[1][2] ~= b or held[1][4] ~= tonumber(c) then return reply('lease') end

  elseif word == 'ledger' then -- list, counter, events
    local last = redis.call('INCRBY', a, length - 3)
    for j = 4, length do
      redis.call('RPUSH', key, string.format('%d ', last - length + j) .. ARGV[i + j])
    end
  elseif word == 'join' then -- set, member, stream, job
    if redis.call('SREM', key, a) == 1 and redis.call('SCARD', key) == 0 then redis.call('XADD', b, '*', 'job', c) end
  elseif word == 'mark' then -- hash, field, stream, job
    if redis.call('HINCRBY', key, a, 1) == 1 then redis.call('XADD', b, '*', 'job', c) end
  elseif word == 'unmark' then -- hash, field, stream, job: runs again if it was marked meanwhile
    if tonumber(redis.call('HGET', key, a) or 1) > 1 then
      redis.call('HSET', key, a, 1)
      redis.call('XADD', b, '*', 'job', c)
    else
      redis.call('HDEL', key, a)
    end
  else
    redis.call(unpack(ARGV, i + 1, i + length))
  end
  i = i + length + 1
end

redis.call('SET', KEYS[1], ARGV[1], 'PX', 86400000)
return reply('ok')
