# Nearest neighbours by the squared differences in their numbers of views.
param k be 10
param threshold be 0.5

when initialization do addTrackingVariable website.distance

when load do begin
  me := currentSession();
  forEach s in Sessions: begin
    let sum;
    forEach n in Nodes: begin
      difference := n[me].views - n[s].views;
      sum := sum + difference * difference
    end;
    me[s].distance := sum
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
