# Links a node that is far more popular than the others in its track from the track's root,
# and takes the link away when it no longer is.

param promoteFactor be 2      # How many times the others' average a node needs.
param promoteMinimum be 30    # The fewest visits that count as evidence.
param promoteLinks be 2       # The most links that one root gets.
param window be 10000         # How many of the latest sessions are looked at.

script review(): begin
  Recent := latest(Sessions, window);
  forEach n in Nodes: begin
    # Sessions include imported ones; loads include visitors who have no session.
    demand := max({length(readers(Recent, n)), n.promotionLoads});
    if demand != n.demand then n.demand := demand
  end;
  forEach track in AudienceClasses:
    call reviewTrack(root(track), nodesInAudienceTrack(track) - root(track))
end

script reviewTrack(top, Track): begin
  Promoted := linksFrom(top)[FILTER ON l: l.promoted = true; MAP ON l: target(l)];
  total := average(Track[MAP ON n: n.demand]) * length(Track);
  Popular := {};
  Linked := nodesLinkedFrom(top) - Promoted;
  # On a flat site every page is structurally under the root, which cannot be showing them all.
  if length(nodesLinkedFrom(structural, top)) > 50 then Linked := nodesLinkedFrom(semantic, top);
  forEach n in Track - Linked: begin
    usual := (total - n.demand) / (length(Track) - 1);
    bar := max({promoteFactor * usual, promoteMinimum});
    # A link that is there has a lower bar, so that it does not come and go.
    if length(Promoted * {n}) > 0 then bar := bar * 0.75;
    if n.demand >= bar AND length(Track) > 2 then Popular := Popular + n
  end;
  Chosen := subset(Popular[SORT ON n: -n.demand], 1, promoteLinks);
  forEach n in Promoted - Chosen: deleteLink(navigationAid, top, n);
  forEach n in Chosen: begin
    addLink(navigationAid, top, n) as shortcut;
    shortcut.promoted := true;
    shortcut.score := n.demand / total;
    shortcut.reason := "Popular on this site"
  end
end

# A name is declared once, on any owner.
when initialization do begin
  addTrackingVariable website.promotionLoads;  # Of a node: its recent loads.
  addTrackingVariable website.demand;          # Of a node: its use at the last review.
  addTrackingVariable website.promoted         # Of a link: this policy added it.
end

when load on node do node.promotionLoads := node.promotionLoads + 1

when length(Sessions) >= promoteMinimum do call review()
when every 1 hours do call review()

# Old loads count less and less.
when every 1 days do
  forEach n in Nodes[FILTER ON n: n.promotionLoads > 0.1]:
    n.promotionLoads := n.promotionLoads - n.promotionLoads / 10
