-- The training input for Lua: trees, strings, sorting, closures and arithmetic.
local function tree(depth)
  if depth == 0 then return {} end
  return { left = tree(depth - 1), right = tree(depth - 1) }
end

local function nodes(t)
  return t.left and 1 + nodes(t.left) + nodes(t.right) or 1
end

local function words(n)
  local list, seed = {}, 1
  for i = 1, n do
    seed = (seed * 1103515245 + 12345) % 2147483648
    list[i] = string.format("%x", seed // 4096 % 5000)
  end
  return table.concat(list, " ")
end

local function frequencies(text)
  local counts, keys = {}, {}
  for word in text:gmatch("%w+") do counts[word] = (counts[word] or 0) + 1 end
  for word in pairs(counts) do keys[#keys + 1] = word end
  table.sort(keys, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
  return keys[1]:upper(), #keys
end

local Point = {}
Point.__index = Point
function Point:moved(by) return setmetatable({ x = self.x + by, y = self.y - by / 2 }, Point) end

local function walk(steps)
  local point, length = setmetatable({ x = 0, y = 0 }, Point), 0
  for i = 1, steps do
    point = point:moved(i % 3 - 1)
    length = length + math.sqrt(point.x * point.x + point.y * point.y)
  end
  return math.floor(length)
end

local function primes(limit)
  local composite, found = {}, 0
  for i = 2, limit do
    if not composite[i] then
      found = found + 1
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return found
end

print(nodes(tree(13)), walk(15000), primes(40000), frequencies(words(8000)))
