-- Applies one commit, or none of it. Lua does not roll back, so every check comes before the first write.
--
-- KEYS[1]  the sender's key, which holds the number of its last applied commit and the entries that it took
-- ARGV[1]  this commit's number
-- ARGV[2…] entries, each a length and then that many words: the checks, then the writes
-- Returns  the outcome (ok, conflict or lease), Redis's time, and the ids of the stream entries that were taken
local call, ARGV = redis.call, ARGV
local time = call('TIME')
local taken = ''

local applied = call('GET', KEYS[1])
if applied then
  local number, entries = string.match(applied, '^(%d+)(.*)')
  if tonumber(number) >= tonumber(ARGV[1]) then
    call('PEXPIRE', KEYS[1], 86400000) -- a write, so that a WAIT on this connection covers the first sending
    return {'ok', time[1], time[2], entries}
  end
end

local i, last = 2, #ARGV
while i <= last do
  local length, word, key, a = ARGV[i] + 0, ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  local refusal

  if word == 'revision' then -- key, header; empty for a record that must not exist
    if call('GETRANGE', key, '0', a == '' and '0' or #a - 1) ~= a then refusal = 'conflict' end
  elseif word == 'exists' then -- key
    if call('EXISTS', key) == 0 then refusal = 'conflict' end
  elseif word == 'type' then -- key, type: a key of another type would stop the script halfway
    local found = call('TYPE', key).ok
    if found ~= a and found ~= 'none' then return redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. found) end
  elseif word == 'lease' then -- stream, entry, holder, term
    local held = redis.pcall('XPENDING', key, 'workers', a, a, '1')
    if not held or not held[1] or held[1][2] ~= ARGV[i + 4] or held[1][4] ~= tonumber(ARGV[i + 5]) then refusal = 'lease' end
  elseif word == 'before' then -- milliseconds
    if time[1] * 1000 + time[2] / 1000 >= tonumber(key) then refusal = 'conflict' end
  elseif word == 'fewer' then -- key, the command that counts it, limit
    if call(a, key) >= tonumber(ARGV[i + 4]) then refusal = 'conflict' end

  elseif word == 'ledger' then -- list, counter, events
    local before, lines = call('INCRBY', a, length - 3) - length, {}
    for j = 4, length do lines[j - 3] = string.format('%d ', before + j) .. ARGV[i + j] end
    call('RPUSH', key, unpack(lines))
  elseif word == 'join' then -- set, member, stream, job: queues the job if the member was the last
    if call('SREM', key, a) == 1 and call('SCARD', key) == 0 then call('XADD', ARGV[i + 4], '*', 'job', ARGV[i + 5]) end
  elseif word == 'mark' then -- hash, field, stream, job: queues the job unless one exists for the field
    if call('HINCRBY', key, a, '1') == 1 then call('XADD', ARGV[i + 4], '*', 'job', ARGV[i + 5]) end
  elseif word == 'unmark' then -- hash, field, stream, job: runs again if it was marked meanwhile
    if tonumber(call('HGET', key, a) or 1) > 1 then
      call('HSET', key, a, '1')
      call('XADD', ARGV[i + 4], '*', 'job', ARGV[i + 5])
    else
      call('HDEL', key, a)
    end
  elseif word == 'enter' then -- list, stream, job: queues the job if it is the first of its sequence
    if call('RPUSH', key, ARGV[i + 4]) == 1 then call('XADD', a, '*', 'job', ARGV[i + 4]) end
  elseif word == 'leave' then -- list, stream, job: queues the next job if this one was the first
    local front = call('LRANGE', key, '0', '1')
    call('LREM', key, '1', ARGV[i + 4])
    if front[1] == ARGV[i + 4] and front[2] then call('XADD', a, '*', 'job', front[2]) end
  elseif word == 'take' then -- stream, holder, job: adds a job that is leased to the sender from the start
    taken = taken .. ' ' .. call('XADD', key, '*', 'job', ARGV[i + 4])
    if (redis.pcall('XREADGROUP', 'GROUP', 'workers', a, 'STREAMS', key, '>') or {}).err then
      call('XGROUP', 'CREATE', key, 'workers', '0')
      call('XREADGROUP', 'GROUP', 'workers', a, 'STREAMS', key, '>')
    end
  else
    call(unpack(ARGV, i + 1, i + length))
  end

  if refusal then return {refusal, time[1], time[2], ''} end
  i = i + length + 1
end

call('SET', KEYS[1], ARGV[1] .. taken, 'PX', '86400000')
return {'ok', time[1], time[2], taken}
