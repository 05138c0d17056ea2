-- Argo CD's health check for an Exposure. It needs none of Lua's libraries.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Portico to see this generation" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, accepted = conditions.Ready, conditions.Accepted

local function verdict(health, condition)
  return { status = health, message = condition.reason .. ": " .. (condition.message or "") }
end

if ready == nil then
  return { status = "Progressing", message = "Waiting for Portico to report" }
elseif ready.status == "False" and ready.reason ~= "Pending" then
  return verdict("Degraded", ready)
elseif ready.status ~= "True" then
  return verdict("Progressing", ready)
elseif accepted ~= nil and accepted.status == "False" then
  return verdict("Degraded", accepted)
end
-- Accepted may stay Unknown for good: some route controllers never speak.
return { status = "Healthy", message = status.url or "Ready" }
