-- Reads or swaps fields of the hash KEYS[1]. Values stay strings: Lua would round 16-digit numbers.
--
-- ARGV[1]  'inside' to look up the role and history here, 'outside' when the caller does
-- ARGV[2]  'read', followed by names; or 'swap', followed by the history and then, for each
--          record, its name, 'blind' or 'compare', the old value and the new value
--
-- A swap that applied returns an empty list. Otherwise: history, seconds, microseconds, values...
--
-- Each call spells out KEYS[1], because some proxies read the text and refuse a key in a variable.
local swap = ARGV[2] == 'swap'

local history = ''
if ARGV[1] == 'inside' then
  local info = redis.pcall('INFO', 'server', 'replication')
  if type(info) ~= 'string' then info = '' end
  local function field(name)
    local _, last = string.find(info, '\n' .. name .. ':', 1, true)
    return last and string.match(info, '^%w+', last + 1)
  end
  local role, run, replication = field('role'), field('run_id'), field('master_replid')
  if not (role and run and replication) then
    return redis.error_reply('NOHISTORY this script cannot use INFO')
  end
  if role ~= 'master' then
    return redis.error_reply('READONLY this server is a replica')
  end
  history = run .. '-' .. replication
end

local names = {}
for i = swap and 4 or 3, #ARGV, swap and 4 or 1 do names[#names + 1] = ARGV[i] end

local now = redis.call('TIME')
local snapshot = {history, now[1], now[2]}
for first = 1, #names, 1000 do -- unpack has a limit
  local values = redis.call('HMGET', KEYS[1], unpack(names, first, math.min(first + 999, #names)))
  for i = 1, #values do snapshot[#snapshot + 1] = values[i] or '' end
end
if not swap or (ARGV[1] == 'inside' and ARGV[3] ~= history) then return snapshot end

local set, delete = {}, {}
for i, name in ipairs(names) do
  local value, new = snapshot[3 + i], ARGV[4 * i + 3]
  if ARGV[4 * i + 1] ~= 'blind' and value ~= ARGV[4 * i + 2] then return snapshot end
  if new ~= value and new == '' then
    delete[#delete + 1] = name
  elseif new ~= value then
    set[#set + 1] = name
    set[#set + 1] = new
  end
end

-- WAIT proves nothing after a script that did not write. No record has the empty name.
if #set + #delete == 0 then set, delete = {'', ''}, {''} end

-- An error undoes nothing, so the second write must be known to be allowed before the first is made.
if #delete > 0 and redis.acl_check_cmd and not redis.acl_check_cmd('HDEL', KEYS[1], '') then
  return redis.error_reply('NOPERM this user may not run HDEL')
end
if #set > 0 then redis.call('HSET', KEYS[1], unpack(set)) end
if #delete > 0 then redis.call('HDEL', KEYS[1], unpack(delete)) end
return {}
