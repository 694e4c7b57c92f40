# Emphasises each page's most followed links, for as long as they stand out.

param highlightLinks be 2     # The most links emphasised on one node.
param highlightFactor be 2    # How many times the other links' average a link needs.
param highlightMinimum be 10  # The fewest clicks that count as evidence.
param window be 10000         # How many of the latest sessions are looked at.

script review(): begin
  Recent := latest(Sessions, window);
  forEach n in Nodes:
    if n.highlighted = true OR max({length(readers(Recent, n)), n.left}) >= highlightMinimum then
      call reviewNode(n, linksFrom(n), Recent)
end

script reviewNode(n, Out, Recent): begin
  # Moves include imported sessions; clicks include visitors who have no session.
  moved := nodesLinkedFrom(n)[MAP ON t: moves(Recent, n, t)];
  total := max({average(moved) * length(moved), n.left});
  Strong := Out[
    FILTER ON l: max({moves(Recent, n, target(l)), l.followed}) >= highlightMinimum;
    SORT ON l: -max({moves(Recent, n, target(l)), l.followed})];
  Best := {};
  forEach l in Strong: begin
    use := max({moves(Recent, n, target(l)), l.followed});
    usual := (total - use) / (length(moved) - 1);
    if length(moved) > 1 AND use >= highlightFactor * usual AND length(Best) < highlightLinks then
      Best := Best + target(l)
  end;
  forEach l in Out[FILTER ON l: l.emphasis != 0]: l.emphasis := 0;
  forEach l in Strong[FILTER ON l: length(Best * {target(l)}) > 0]: l.emphasis := 1;
  n.highlighted := length(Best) > 0
end

# A name is declared once, on any owner.
when initialization do begin
  addTrackingVariable website.followed;    # Of a link: its recent clicks.
  addTrackingVariable website.left;        # Of a node: recent clicks on all its links.
  addTrackingVariable website.highlighted  # Of a node: it has an emphasised link.
end

when click on link do begin
  link.followed := link.followed + 1;
  source(link).left := source(link).left + 1
end

when length(Sessions) >= highlightMinimum do call review()
when every 1 hours do call review()

# Old clicks count less and less.
when every 1 days do
  forEach n in Nodes[FILTER ON n: n.left > 0.1]: begin
    n.left := n.left - n.left / 10;
    forEach l in linksFrom(n)[FILTER ON l: l.followed > 0]:
      l.followed := l.followed - l.followed / 10
  end
