# Builds no sets: every loop goes over all nodes, and a flag says whether a session covers them.
param threshold be 0.5

when load on node do begin
  me := currentSession();
  clearSessionLinks(nA, me);
  total := 0;
  covering := 0;
  foreach s in Sessions: begin
    total := total + 1;
    covers := true;
    foreach v in Nodes: if v[me].views > 0 then if v[s].views == 0 then covers := false;
    if covers then covering := covering + 1
  end;
  foreach u in Nodes:
    if u[me].views == 0 then begin
      likelihood := 1;
      foreach v in Nodes:
        if v[me].views >= 1 then begin
          withU := 0;
          withBoth := 0;
          foreach s in Sessions:
            if u[s].views > 0 then begin
              withU := withU + 1;
              if v[s].views > 0 then withBoth := withBoth + 1
            end;
          likelihood := (withBoth / withU) * likelihood
        end;
      prior := length(Sessions[FILTER on s: u[s].views > 0]) / total;
      posterior := prior * likelihood / (covering / total);
      if posterior > threshold * 1.000000000001 then begin
        addSessionLink(nA, me, node, u) as l;
        l.score := posterior
      end
    end
end
