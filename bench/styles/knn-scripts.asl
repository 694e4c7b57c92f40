# A helper script for each session, which works on trails as sets.
param k be 10
param threshold be 0.5

when initialization do addTrackingVariable website.distance

script compare(me, other):
  if other != me then
    me[other].distance := length(trail(me) - trail(other)) / length(trail(me))

when load do forEach s in Sessions: call compare(currentSession(), s)

when load do begin
  let Nearest;
  let place;
  forEach s in Sessions[SORT ON t: currentSession()[t].distance]: begin
    place := place + 1;
    if place <= k then Nearest := Nearest + s
  end;
  call vote(Nearest)
end

script vote(Nearest): begin
  clearSessionLinks(nA, currentSession());
  foreach n in Nodes: begin
    let count be 0;
    foreach s in Nearest: if n[s].views >= 1 then count := count + 1;
    if count / k > threshold AND NOT n[currentSession()].views > 0 then begin
      addSessionLink(nA, currentSession(), currentNode(), n) as l;
      l.score := count / k
    end
  end
end
