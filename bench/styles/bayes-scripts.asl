# Helper scripts, which hand back their results in a cell of the session.
param threshold be 0.5

when initialization do addTrackingVariable website.result

script countBoth(a, b): begin
  currentSession().result := 0;
  forEach s in Sessions:
    if a[s].views * b[s].views > 0 then currentSession().result := currentSession().result + 1
end

script countAll(Set): begin
  let count;
  forEach s in Sessions: if min(Set[MAP ON n: n[s].views]) > 0 then count := count + 1;
  currentSession().result := count
end

script consider(u, Viewed, covering): begin
  call countBoth(u, u);
  readers := currentSession().result;
  p := readers / covering;
  forEach v in Viewed: begin
    call countBoth(u, v);
    p := p * (currentSession().result / readers)
  end;
  if p > threshold * 1.000000000001 then begin
    addSessionLink(nA, currentSession(), currentNode(), u) as l;
    l.score := p
  end
end

when load do begin
  clearSessionLinks(nA, currentSession());
  Viewed := Nodes[FILTER ON n: n[currentSession()].views > 0];
  call countAll(Viewed);
  covering := currentSession().result;
  forEach u in Nodes - Viewed: call consider(u, Viewed, covering)
end
