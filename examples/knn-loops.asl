# Nearest neighbours with `forEach` and `if` alone, as the WSDM literature writes it.
# It gives the same links as the bundled `knn`.

param k be 10
param threshold be 0.5

# The share of the visitor's nodes that each other session did not view.
script measure(): begin
  me := currentSession();
  let Viewed;
  forEach n in Nodes: if n[me].visits > 0 then Viewed := Viewed + {n};
  forEach s in Sessions: begin
    let missed;
    forEach n in Viewed: if n[s].visits = 0 then missed := missed + 1;
    me[s].gap := missed / length(Viewed)
  end
end

script recommend(): begin
  me := currentSession();
  Nearest := subset(Sessions[SORT ON s: me[s].gap], 1, k);
  clearSessionLinks(navigationAid, me);
  forEach n in Nodes:
    if n[me].visits = 0 then begin
      let votes;
      forEach s in Nearest: if n[s].visits > 0 then votes := votes + 1;
      if votes / k > threshold then begin
        addSessionLink(navigationAid, me, currentNode(), n) as link;
        link.score := votes / k;
        link.reason := "Read in visits like yours"
      end
    end
end

when initialization do begin
  addTrackingVariable website.gap;
  forEach n in Nodes: begin
    addTrackingVariable n.visits;
    monitor load on n do n[currentSession()].visits := n[currentSession()].visits + 1
  end;
  monitor load do call measure();
  monitor load do call recommend()
end
