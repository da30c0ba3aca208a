-- Argo CD's health check for a TTSDeployment or a TTSGateway. Argo CD runs it without Lua's standard libraries.
local status = obj.status or {}

-- Conditions that speak of an earlier generation say nothing about this one.
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the operator to see this generation." }
end

local holding = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then
    holding[condition.type] = condition
  end
end

local function health(name, condition)
  return { status = name, message = condition.reason .. ": " .. condition.message }
end

if holding.Stalled then
  return health("Degraded", holding.Stalled)
end
if holding.Reconciling then
  local reason = holding.Reconciling.reason
  local waitsForPerson = reason == "AwaitingApproval" or reason == "Paused" or reason == "NotHeardYet"
  return health(waitsForPerson and "Suspended" or "Progressing", holding.Reconciling)
end
if holding.Ready then
  return health("Healthy", holding.Ready)
end
return { status = "Progressing", message = "Waiting for the operator's first report." }
