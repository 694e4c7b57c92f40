# Builds sets of sessions in loops, and takes their lengths.
param threshold be 0.5

when load do begin
  me := currentSession();
  clearSessionLinks(nA, me);
  Covering := Sessions;
  forEach v in trail(me): forEach s in Sessions: if v[s].views = 0 then Covering := Covering - s;
  forEach u in Nodes: begin
    let Readers;
    forEach s in Sessions: if u[s].views > 0 then Readers := Readers + {s};
    let p be length(Readers) / length(Covering);
    forEach v in trail(me): begin
      let Both;
      forEach s in Readers: if v[s].views > 0 then Both := Both + {s};
      p := p * length(Both) / length(Readers)
    end;
    if length(trail(me) INTERSECT {u}) = 0 AND p > threshold * 1.000000000001 then begin
      addSessionLink(nA, me, currentNode(), u) as l;
      l.score := p
    end
  end
end
