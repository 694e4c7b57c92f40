# Offers the pages that are read much now, and more than they used to be.

# Where it does so: "/" is the home page alone. Other pages get blend's links.
param pages be "*"

when load do begin
  clearSessionLinks(navigationAid, currentSession());
  Found := {};
  if matches?(currentNode(), pages) then Found := recommended("trending", blockSize());
  # Nothing is trending until the site has had visitors.
  if length(Found) = 0 then Found := recommended("blend", blockSize());
  addSessionLinks(navigationAid, currentSession(), currentNode(), Found)
end
