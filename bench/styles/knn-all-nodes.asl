# Goes over all nodes for each session, and takes the nearest with a counter.
param k be 10
param threshold be 0.5

when load do begin
  foreach s in Sessions: begin
    let total be 0;
    let shared be 0;
    foreach n in Nodes:
      if n[currentSession()].views != 0 then begin
        total := total + 1;
        if n[s].views != 0 then shared := shared + 1
      end;
    addTrackingVariable currentSession()[s].distance;
    currentSession()[s].distance := 1 - shared / total
  end;
  let Nearest;
  let taken;
  foreach s in Sessions[SORT on t: currentSession()[t].distance]:
    if taken < k then begin
      Nearest := Nearest UNION {s};
      taken := taken + 1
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
