# Naive Bayes with `forEach` and `if` alone, as the WSDM literature writes it.
# It follows the formula of the bundled `bayes`, without the backoff.

param threshold be 0.5

script recommend(here): begin
  me := currentSession();
  clearSessionLinks(navigationAid, me);
  let Viewed;
  let Unviewed;
  forEach n in Nodes: begin
    if n[me].visits > 0 then Viewed := Viewed + {n};
    if n[me].visits = 0 then Unviewed := Unviewed + {n}
  end;

  let covering;
  forEach s in Sessions: begin
    let shared;
    forEach v in Viewed: if v[s].visits > 0 then shared := shared + 1;
    if shared = length(Viewed) then covering := covering + 1
  end;

  forEach u in Unviewed: begin
    let readers;
    forEach s in Sessions: if u[s].visits > 0 then readers := readers + 1;
    p := readers / length(Sessions);
    forEach v in Viewed: begin
      let together;
      forEach s in Sessions: if u[s].visits > 0 AND v[s].visits > 0 then together := together + 1;
      p := p * together / readers
    end;
    p := p / (covering / length(Sessions));
    # Rounding must not lift a score that equals the threshold above it.
    if p > threshold * 1.000000000001 then begin
      addSessionLink(navigationAid, me, here, u) as link;
      link.score := p;
      link.reason := "Also read by readers of the pages that you have seen"
    end
  end
end

when initialization do
  forEach n in Nodes: begin
    addTrackingVariable n.visits;
    monitor load on n do n[currentSession()].visits := n[currentSession()].visits + 1;
    monitor load on n do call recommend(n)
  end
