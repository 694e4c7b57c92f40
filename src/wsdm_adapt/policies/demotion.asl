# Moves a node that is read far less than its siblings one level down, under one of them, and
# brings it back when it recovers. The new link is made first, so no node is ever cut off.

param demoteShare be 0.1      # Of the siblings' median, below which a node is rarely used.
param demoteMinimum be 50     # The least median that counts as evidence.
param demoteLevel be true     # false only moves the link to the end of its parent's links.
param window be 10000         # How many of the latest sessions are looked at.

script review(): begin
  Recent := latest(Sessions, window);
  forEach n in Nodes: begin
    # Sessions include imported ones; loads include visitors who have no session.
    use := max({length(readers(Recent, n)), n.demotionLoads});
    if use != n.use then n.use := use
  end;
  forEach parent in Nodes: begin
    if parent.demoted != 0 then call reconsider(parent);
    Children := nodesLinkedFrom(structural, parent) - parent;
    if parent.demoted = 0 AND length(Children) >= 3 then call demoteOne(parent, Children)
  end
end

# A parent has one node demoted at a time.
script demoteOne(parent, Children): begin
  usual := median(Children[MAP ON n: n.use]);
  if usual >= demoteMinimum then begin
    Rare := Children[FILTER ON n: n.use < demoteShare * usual AND n.movedUnder = 0
                                  AND n != root(audienceClass(n)); SORT ON n: n.use];
    forEach n in subset(Rare, 1, 1): begin
      if demoteLevel then call moveUnder(parent, n, Children[FILTER ON s: s.use >= usual]);
      if NOT demoteLevel then call moveLast(parent, n)
    end
  end
end

script moveUnder(parent, n, Siblings): begin
  Fitting := (Siblings - nodesLinkedTo(structural, n))[
    FILTER ON s: audienceClass(s) = audienceClass(n);
    SORT ON s: -s.use;
    SORT ON s: -similarity(s, n)];
  forEach sibling in subset(Fitting, 1, 1): begin
    addLink(structural, sibling, n);
    # The owner may have undone that link before.
    if linked?(structural, sibling, n) then begin
      deleteLink(structural, parent, n);
      parent.demoted := id(n);
      n.movedUnder := id(sibling)
    end
  end
end

script moveLast(parent, n): begin
  place := 0;
  forEach l in linksFrom(parent)[FILTER ON l: linktype(l) = structural]: begin
    place := place + 1;
    parent[target(l)].place := place
  end;
  call addAgain(parent, n);
  parent.demoted := id(n)
end

# A link that is added goes last.
script addAgain(parent, n): begin
  deleteLink(structural, parent, n);
  addLink(structural, parent, n)
end

script reconsider(parent): begin
  if NOT node?(parent.demoted) then parent.demoted := 0;
  if parent.demoted != 0 then begin
    n := node(parent.demoted);
    usual := median((nodesLinkedFrom(structural, parent) - n)[MAP ON s: s.use]);
    isCutOff := length(nodesLinkedTo(structural, n)) = 0;
    if isCutOff OR n.use >= 2 * demoteShare * usual OR usual < demoteMinimum / 2 then
      call restore(parent, n)
  end
end

script restore(parent, n): begin
  addLink(structural, parent, n);
  # If it was only moved last, those that stood after it are put after it again.
  if n.movedUnder = 0 then
    forEach s in nodesLinkedFrom(structural, parent)[
        FILTER ON s: parent[s].place > parent[n].place; SORT ON s: parent[s].place]:
      call addAgain(parent, s);
  if n.movedUnder != 0 AND node?(n.movedUnder) AND linked?(structural, parent, n) then
    deleteLink(structural, node(n.movedUnder), n);
  parent.demoted := 0;
  n.movedUnder := 0
end

# A name is declared once, on any owner.
when initialization do begin
  addTrackingVariable website.demotionLoads;  # Of a node: its recent loads.
  addTrackingVariable website.use;            # Of a node: its use at the last review.
  addTrackingVariable website.demoted;        # Of a parent: the id of its demoted child, or 0.
  addTrackingVariable website.movedUnder;     # Of that child: the id of its new parent, or 0.
  addTrackingVariable website.place           # parent[child]: where the link first stood.
end

when load on node do node.demotionLoads := node.demotionLoads + 1

when length(Sessions) >= demoteMinimum do call review()
when every 1 hours do call review()

# Old loads count less and less.
when every 1 days do
  forEach n in Nodes[FILTER ON n: n.demotionLoads > 0.1]:
    n.demotionLoads := n.demotionLoads - n.demotionLoads / 10
