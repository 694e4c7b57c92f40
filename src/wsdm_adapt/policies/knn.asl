# Nearest neighbours: offers what the k sessions most like this one also read.

param k be 10
param threshold be 0.5        # a node is offered when more than this share of the k viewed it
param latest be 0             # learn from only this many of the newest sessions; 0 is all
param sameAudience be false   # learn only from sessions of the visitor's audience class
param sameTrack be false      # offer only nodes in that class's track
param minViews be 0           # offer nothing until the visitor has viewed this many nodes
param prefer be "neither"     # "near" or "far": weight the offers by their distance in links

when initialization do begin
  if k < 1 then reject("k must be at least 1, not", k);
  let MustBeWhole be subset({}, k, latest);
  if prefer != "near" AND prefer != "far" AND prefer != "neither" then
    reject("prefer must be \"near\", \"far\" or \"neither\", not", prefer)
end

script recommend(me, here, Seen): begin
  Peers := Sessions;
  if latest > 0 then Peers := subset(Peers, length(Peers) - latest + 1, length(Peers));
  if sameAudience then Peers := Peers[FILTER ON s: audienceClass(s) = audienceClass(me)];

  # The nearest session is the one that missed the fewest of the visitor's nodes.
  Nearest := subset(Peers[SORT ON s: length(Seen[FILTER ON v: v[s].views = 0])], 1, k);

  forEach u in Nodes: begin
    votes := length(Nearest[FILTER ON s: u[s].views > 0]);
    if votes / k > threshold AND u[me].views = 0
        AND (NOT sameTrack OR inAudienceTrack?(u, audienceClass(me))) then begin
      weight := 1;
      if prefer = "near" then weight := 1 / distance(here, u);
      if prefer = "far" then weight := distance(here, u) / (distance(here, u) + 1);
      addSessionLink(navigationAid, me, here, u) as link;
      link.score := votes / k * weight;
      link.reason := text("Read in ", votes, " of the ", length(Nearest), " visits most like yours")
    end
  end
end

when load do begin
  me := currentSession();
  clearSessionLinks(navigationAid, me);
  if length(trail(me)) >= minViews then call recommend(me, currentNode(), trail(me))
end
