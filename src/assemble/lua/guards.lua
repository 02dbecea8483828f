-- Keeps the time limit where Lua calls no hook: in finalisers, in message handlers and in the loops of its C library.
local has_expired, rehearse = ...
local error, rawget, rawset, type = error, rawget, rawset, type
local create, resume, tointeger = coroutine.create, coroutine.resume, math.tointeger
local setmetatable, xpcall = setmetatable, xpcall
local find, gmatch, gsub, match, rep = string.find, string.gmatch, string.gsub, string.match, string.rep
local move = table.move

-- A coroutine has hooks of its own. So a watcher, which dies with the object, runs the finaliser in one.
local watchers = setmetatable({}, { __mode = "k" })
local watcher = {
    __gc = function(self)
        local object, finalise = self[1], rawget(self[2], "__gc")
        watchers[object] = nil
        if finalise and not has_expired() then
            resume(create(function() finalise(object) end))
        end
    end,
}

function _G.setmetatable(object, ...)
    local metatable = ...
    local finalise = type(metatable) == "table" and rawget(metatable, "__gc") or nil
    if finalise == nil then return setmetatable(object, ...) end
    -- Where the call is wrong, this raises the error while the metatable is still whole.
    setmetatable(object, nil)
    rawset(metatable, "__gc", nil)
    setmetatable(object, metatable)
    rawset(metatable, "__gc", finalise)
    watchers[object] = watchers[object] or setmetatable({ object }, watcher)
    watchers[object][2] = metatable
    return object
end

function _G.xpcall(body, handler, ...)
    if type(handler) ~= "function" then return xpcall(body, handler, ...) end
    return xpcall(body, function(message)
        if has_expired() then return message end
        return handler(message)
    end, ...)
end

local PLAIN, FIRST, ALL = 0, 1, 2

local function guard(text, pattern, start, kind)
    -- A search this small cannot take long, however much it backtracks.
    if type(text) ~= "string" or type(pattern) ~= "string" or #text <= 16 and #pattern <= 16 then return end
    start = tointeger(start) or 1
    if start < 0 then start = #text + start + 1 end
    rehearse(text, pattern, start > 0 and start - 1 or 0, kind)
    if has_expired() then error("out of time", 0) end
end

function string.find(text, pattern, start, is_plain)
    local is_literal = is_plain or type(pattern) == "string" and not find(pattern, "[%^%$%*%+%?%.%(%[%%%-]")
    guard(text, pattern, start, is_literal and PLAIN or FIRST)
    return find(text, pattern, start, is_plain)
end

function string.match(text, pattern, start)
    guard(text, pattern, start, FIRST)
    return match(text, pattern, start)
end

function string.gmatch(text, pattern, start)
    -- Here `^` is no anchor.
    guard(text, type(pattern) == "string" and gsub(pattern, "^%^", "%%^") or nil, start, ALL)
    return gmatch(text, pattern, start)
end

function string.gsub(text, pattern, replacement, most)
    guard(text, pattern, 1, most == 1 and FIRST or ALL)
    return gsub(text, pattern, replacement, most)
end

function string.rep(text, count, separator)
    if text == "" and (separator or "") == "" and tointeger(count) then return "" end
    return rep(text, count, separator)
end

-- No table in Lua's memory is longer.
local LONGEST = 1 << 26

function table.move(from, first, last, ...)
    if tointeger(first) and tointeger(last) and last + 0.0 - first > LONGEST then
        error("too many elements to move", 2)
    end
    return move(from, first, last, ...)
end
