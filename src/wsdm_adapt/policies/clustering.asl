# Makes an index page for a group of nodes that are read together but not linked, and links
# each of them to it. The index goes again when they are no longer read together.

param clusterMinimum be 15    # The fewest sessions with the whole group that count as evidence.
param clusterShare be 0.25    # The share of the first node's readers who must have read them all.
param clusterLift be 1.5      # How many times more often than all sessions they must have.
param clusterSize be 3        # The fewest nodes in a group.
param clusterNodes be 1000    # How many of the most read nodes can be in a group.
param window be 10000         # How many of the latest sessions are looked at.

script review(): begin
  Recent := latest(Sessions, window);
  forEach index in Nodes[FILTER ON n: n.isIndex = true]: call reconsider(index, Recent);
  # Visitors only pass through a node that has others under it.
  Leaves := mostRead(Recent, clusterNodes)[FILTER ON n: nodesLinkedFrom(structural, n) = {}];
  forEach first in Leaves:
    if first.grouped != true then call gather(first, Leaves - first, Recent)
end

# Adds one node after another, for as long as enough of the readers have read them all.
script gather(first, Others, Recent): begin
  Group := {first};
  Readers := readers(Recent, first);
  needed := max({clusterMinimum, clusterShare * length(Readers)});
  forEach n in subset(mostRead(Readers, 100) * Others, 1, 20): begin
    Shared := readers(Readers, n);
    expected := length(Readers) * length(readers(Recent, n)) / length(Recent);
    if n.grouped != true AND length(Shared) >= max({needed, clusterLift * expected})
        AND length(Group * (nodesLinkedFrom(n) + nodesLinkedTo(n))) = 0 then begin
      Group := Group + n;
      Readers := Shared
    end
  end;
  name := text("Read together with ", title(first));
  if length(Group) >= clusterSize AND NOT node?(name) then call makeIndex(name, Group)
end

script makeIndex(name, Group): begin
  addNode(name) as index;
  addPage(name) as indexPage;
  addNodeToPage(index, indexPage);
  index.isIndex := true;
  forEach n in Group: begin
    addLink(navigationAid, index, n);
    addLink(navigationAid, n, index);
    n.grouped := true
  end
end

script reconsider(index, Recent): begin
  Group := nodesLinkedFrom(navigationAid, index);
  Readers := Recent;
  forEach n in Group: Readers := readers(Readers, n);
  if length(Readers) < clusterMinimum / 2 OR length(Group) < 2 then begin
    forEach n in Group: n.grouped := false;
    deleteNode(index)
  end
end

# A name is declared once, on any owner.
when initialization do begin
  addTrackingVariable website.isIndex;  # Of a node: this policy made it.
  addTrackingVariable website.grouped   # Of a node: it is in a group.
end

when length(Sessions) >= clusterMinimum do call review()
when every 1 hours do call review()
