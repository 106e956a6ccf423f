-- The input on which Lua is measured: a graph search, a text index and a simulation.
local Queue = {}
Queue.__index = Queue
function Queue.new() return setmetatable({ first = 1, last = 0 }, Queue) end
function Queue:push(item)
  self.last = self.last + 1
  self[self.last] = item
end
function Queue:pop()
  self.first = self.first + 1
  return self[self.first - 1]
end

local function farthest(size)
  local queue, seen, depth = Queue.new(), { true }, 0
  queue:push({ node = 1, depth = 0 })
  while queue.first <= queue.last do
    local item = queue:pop()
    depth = math.max(depth, item.depth)
    for _, factor in ipairs({ 2, 3, 7 }) do
      local to = (item.node * factor + 1) % size + 1
      if not seen[to] then
        seen[to] = true
        queue:push({ node = to, depth = item.depth + 1 })
      end
    end
  end
  return depth
end

local function index(lines)
  local owners, names = {}, {}
  for i = 1, lines do
    local name, number = string.format("user%d=%d", i * 7919 % 1500, i):match("(%w+)=(%d+)")
    owners[name] = (owners[name] or "") .. number:sub(-1)
  end
  for name in pairs(owners) do names[#names + 1] = name end
  table.sort(names, function(a, b) return a > b end)
  return names[1], #table.concat(names, ",")
end

local function spring(steps)
  local body = { place = 1.0, speed = 0.0 }
  for _ = 1, steps do
    body.speed = body.speed - body.place * 0.01
    body.place = body.place + body.speed / 100
  end
  return math.floor(body.place * 1000)
end

print(farthest(10007), spring(60000), index(7000))
