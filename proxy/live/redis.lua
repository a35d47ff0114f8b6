-- Every change to live state on Redis. ARGV[1] names the function, and the rest are its arguments.
-- Amounts travel as strings into HINCRBY, since Lua would print a large number with an exponent.

local P = 'hermes:live:'
local call = redis.call
local run = {}

local function erased(account)
  return call('HEXISTS', P .. 'shelf:erased', account) == 1
end

local function reached(amount, limit)
  return limit ~= '' and amount >= tonumber(limit)
end

-- Each account has a stream. `ready` says when a worker may next claim it, `waiting` since when
-- its oldest entry has waited.
function run.append(account, header, body)
  if erased(account) then return end
  local id = call('XADD', P .. 'journal:' .. account, '*', 'header', header, 'body', body)
  local at = string.match(id, '%d+')
  call('ZADD', P .. 'ready', 'NX', at, account)
  call('ZADD', P .. 'waiting', 'NX', at, account)
  call('INCR', P .. 'backlog')
end

function run.admit(account, exchange, gateway, now, expires, account_revision, catalogue_revision,
                   micros, tokens, slots, lane, budget_micros, budget_tokens, per_minute,
                   max_concurrent, window_seconds, header, body)
  if call('HGET', P .. 'revision:account', account) ~= account_revision
      or call('HGET', P .. 'revision:install', 'catalogue') ~= catalogue_revision then
    return {'stale'}
  end
  local ledger, window = P .. 'ledger:' .. account, P .. 'rate:' .. lane .. ':' .. account
  local has = call('HMGET', ledger, 'micros', 'tokens', 'held_micros', 'held_tokens', 'slots')
  for i = 1, 5 do has[i] = tonumber(has[i]) or 0 end
  if reached(has[1], budget_micros) then return {'dollars_spent'} end
  if reached(has[2], budget_tokens) then return {'tokens_spent'} end
  local opens = now - window_seconds
  if per_minute ~= '' and reached(call('ZCOUNT', window, opens, '+inf'), per_minute) then
    local oldest = call('ZRANGEBYSCORE', window, opens, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
    return {'rate', tostring((oldest or now) - opens)}
  end
  if slots ~= '0' then
    if reached(has[5], max_concurrent) then return {'concurrency'} end
    if reached(has[1] + has[3], budget_micros) or reached(has[2] + has[4], budget_tokens) then
      return {'reserved'}
    end
  end
  -- The first write, because a Redis that is out of memory refuses only a script's first write.
  run.append(account, header, body)
  if per_minute ~= '' then
    call('ZREMRANGEBYSCORE', window, '-inf', opens)
    call('ZADD', window, now, exchange)
    call('EXPIRE', window, window_seconds)
  end
  call('HINCRBY', ledger, 'held_micros', micros)
  call('HINCRBY', ledger, 'held_tokens', tokens)
  call('HINCRBY', ledger, 'slots', slots)
  local name = account .. ' ' .. exchange
  call('HSET', P .. 'holds:' .. account, exchange, cjson.encode({micros, tokens, slots, gateway}))
  call('ZADD', P .. 'open:' .. gateway, expires, name)
  call('ZADD', P .. 'gateways', 'NX', 0, gateway)
  return {'admitted'}
end

local function free(account, exchange)
  local packed = call('HGET', P .. 'holds:' .. account, exchange)
  if not packed then return false end
  local hold = cjson.decode(packed)
  for i, field in ipairs({'held_micros', 'held_tokens', 'slots'}) do
    if hold[i] ~= '0' then call('HINCRBY', P .. 'ledger:' .. account, field, '-' .. hold[i]) end
  end
  call('HDEL', P .. 'holds:' .. account, exchange)
  call('ZREM', P .. 'open:' .. hold[4], account .. ' ' .. exchange)
  return true
end

function run.settle(account, exchange, micros, tokens, header, body)
  if erased(account) then return end
  run.append(account, header, body)
  if free(account, exchange) or call('DEL', P .. 'lapsed:' .. exchange) == 1 then
    call('HINCRBY', P .. 'ledger:' .. account, 'micros', micros)
    call('HINCRBY', P .. 'ledger:' .. account, 'tokens', tokens)
  end
end

function run.lapse(account, exchange, header, remember_seconds)
  if free(account, exchange) then
    call('SET', P .. 'lapsed:' .. exchange, '', 'EX', remember_seconds)
    run.append(account, header, '')
  end
end

function run.abandoned(now)
  local found, gateways = {}, call('ZRANGE', P .. 'gateways', 0, -1, 'WITHSCORES')
  for i = 1, #gateways, 2 do
    local gone = tonumber(gateways[i + 1]) <= tonumber(now)
    local names = call('ZRANGEBYSCORE', P .. 'open:' .. gateways[i], '-inf', gone and '+inf' or now)
    if gone and #names == 0 then call('ZREM', P .. 'gateways', gateways[i]) end
    for _, name in ipairs(names) do found[#found + 1] = name end
  end
  return found
end

function run.beat(gateway, alive_until)
  call('ZADD', P .. 'gateways', alive_until, gateway)
end

function run.own(account, ids)
  if erased(account) then return end
  for _, id in ipairs(cjson.decode(ids)) do call('SADD', P .. 'owned:' .. account, id) end
end

function run.note_refusal(account, note, kept)
  if erased(account) then return end
  call('LPUSH', P .. 'refusals:' .. account, note)
  call('LTRIM', P .. 'refusals:' .. account, 0, kept - 1)
end

function run.raise_spend(account, micros, tokens)
  local ledger = P .. 'ledger:' .. account
  for field, floor in pairs({micros = micros, tokens = tokens}) do
    if (tonumber(call('HGET', ledger, field)) or 0) < tonumber(floor) then
      call('HSET', ledger, field, floor)
    end
  end
end

local function now_ms()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

function run.claim(limit, max_bytes, lease_ms)
  local entries, size, now = {}, 0, now_ms()
  local function full() return #entries >= tonumber(limit) or size >= tonumber(max_bytes) end
  for _, account in ipairs(call('ZRANGEBYSCORE', P .. 'ready', '-inf', now, 'LIMIT', 0, limit)) do
    if full() then break end
    call('ZADD', P .. 'ready', now + lease_ms, account)
    local after = '-'
    while not full() do
      local entry = call('XRANGE', P .. 'journal:' .. account, after, '+', 'COUNT', 1)[1]
      if not entry then break end
      local header, body = entry[2][2] or '', entry[2][4] or ''
      entries[#entries + 1] = {entry[1], account, header, body}
      size, after = size + #body, '(' .. entry[1]
    end
  end
  return entries
end

-- Deletes the given entries and ends the lease. An emptied stream stays, so ids never repeat.
function run.finish(account, ids)
  local stream = P .. 'journal:' .. account
  for _, id in ipairs(cjson.decode(ids)) do
    call('DECRBY', P .. 'backlog', call('XDEL', stream, id))
  end
  local oldest = call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  if oldest then
    local at = string.match(oldest[1], '%d+')
    call('ZADD', P .. 'ready', at, account)
    call('ZADD', P .. 'waiting', at, account)
  else
    call('ZREM', P .. 'ready', account)
    call('ZREM', P .. 'waiting', account)
  end
end

function run.backlog()
  local oldest = call('ZRANGE', P .. 'waiting', 0, 0, 'WITHSCORES')[2]
  return {tonumber(call('GET', P .. 'backlog')) or 0, oldest and now_ms() - oldest or 0}
end

function run.put(shelf, name, revision, document)
  call('HSET', P .. 'shelf:' .. shelf, name, document)
  call('HSET', P .. 'revision:' .. shelf, name, revision)
end

function run.remove(shelf, name)
  call('HDEL', P .. 'shelf:' .. shelf, name)
  call('HDEL', P .. 'revision:' .. shelf, name)
end

function run.erase(account)
  run.remove('account', account)
  for _, exchange in ipairs(call('HKEYS', P .. 'holds:' .. account)) do free(account, exchange) end
  call('DECRBY', P .. 'backlog', call('XLEN', P .. 'journal:' .. account))
  for _, kind in ipairs({'journal:', 'ledger:', 'owned:', 'refusals:'}) do
    call('DEL', P .. kind .. account)
  end
  run.finish(account, '[]')
  call('HSET', P .. 'shelf:erased', account, '')
end

return run[ARGV[1]](unpack(ARGV, 2))
