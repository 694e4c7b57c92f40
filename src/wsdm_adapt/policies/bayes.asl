# Naive Bayes: offers each node u whose P(u) * product of P(v|u) / P(V) passes the threshold,
# where V is the nodes that the visitor has viewed.

param threshold be 0.5
param backoff be true         # drop the oldest views from V until some session viewed all of it
param latest be 0             # learn from only this many of the newest sessions; 0 is all
param sameAudience be false   # learn only from sessions of the visitor's audience class
param sameTrack be false      # offer only nodes in that class's track
param minViews be 0           # offer nothing until the visitor has viewed this many nodes
param prefer be "neither"     # "near" or "far": weight the offers by their distance in links

when initialization do begin
  let MustBeWhole be subset({}, 1, latest);
  if prefer != "near" AND prefer != "far" AND prefer != "neither" then
    reject("prefer must be \"near\", \"far\" or \"neither\", not", prefer)
end

script recommend(me, here, Seen): begin
  Peers := Sessions;
  if latest > 0 then Peers := subset(Peers, length(Peers) - latest + 1, length(Peers));
  if sameAudience then Peers := Peers[FILTER ON s: audienceClass(s) = audienceClass(me)];

  # V grows from the newest view backwards, for as long as some session covers it.
  let NewestFirst;
  forEach v in Seen: NewestFirst := addElementAtIndex(NewestFirst, v, 1);
  Covering := Peers;
  covered := true;
  depth := 0;
  forEach v in NewestFirst: if covered then begin
    Fewer := Covering[FILTER ON s: v[s].views > 0];
    covered := length(Fewer) > 0;
    if covered OR NOT backoff then begin
      Covering := Fewer;
      depth := depth + 1
    end
  end;
  V := subset(NewestFirst, 1, depth);

  why := text("Also read by readers of ", title(here));
  if depth = 0 then why := "Read by other visitors";

  forEach u in Nodes: begin
    Readers := Peers[FILTER ON s: u[s].views > 0];
    p := length(Readers) / length(Covering);
    forEach v in V: p := p * length(Readers[FILTER ON s: v[s].views > 0]) / length(Readers);
    # Rounding must not lift a score that equals the threshold above it.
    if p > threshold * 1.000000000001 AND u[me].views = 0
        AND (NOT sameTrack OR inAudienceTrack?(u, audienceClass(me))) then begin
      if prefer = "near" then p := p / distance(here, u);
      if prefer = "far" then p := p * distance(here, u) / (distance(here, u) + 1);
      addSessionLink(navigationAid, me, here, u) as link;
      link.score := p;
      link.reason := why
    end
  end
end

when load do begin
  me := currentSession();
  clearSessionLinks(navigationAid, me);
  if length(trail(me)) >= minViews then call recommend(me, currentNode(), trail(me))
end
