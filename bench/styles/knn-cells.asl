# Counts in the scratch cells themselves, with the loop over sessions innermost.
param k be 10
param threshold be 0.5

when initialization do addTrackingVariable website.misses

when load on node do begin
  forEach s in Sessions: s.misses := 0;
  forEach n in Nodes, s in Sessions:
    if n[currentSession()].views > 0 AND n[s].views < 1 then s.misses := s.misses + 1
end

when load on node do begin
  Ranked := Sessions[SORT ON s: s.misses];
  clearSessionLinks(nA, currentSession());
  forEach n in Nodes DIFFERENCE trail(currentSession()): begin
    Voters := {};
    forEach s in subset(Ranked, 1, k): if n[s].views > 0 then Voters := addElement(Voters, s);
    if length(Voters) > threshold * k then begin
      addSessionLink(nA, currentSession(), node, n) as l;
      l.score := length(Voters) / k
    end
  end
end
