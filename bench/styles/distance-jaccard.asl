# Nearest neighbours by the share of two sessions' nodes that both viewed.
param k be 10
param threshold be 0.5

when initialization do addTrackingVariable website.distance

when load do begin
  me := currentSession();
  forEach s in Sessions: begin
    let both;
    let either;
    forEach n in Nodes: begin
      if n[me].views > 0 AND n[s].views > 0 then both := both + 1;
      if n[me].views > 0 OR n[s].views > 0 then either := either + 1
    end;
    me[s].distance := 1 - both / either
  end
end

when load do call vote(subset(Sessions[SORT ON s: currentSession()[s].distance], 1, k))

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
