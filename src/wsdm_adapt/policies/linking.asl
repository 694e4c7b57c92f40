# Links two unlinked nodes that are often read in one session. A link of its own goes again
# when nobody follows it, or when the two are no longer read together.

param linkMinimum be 20       # The fewest sessions with both nodes that count as evidence.
param linkShare be 0.3        # The share of a node's readers who must have read the other.
param linkLift be 1.5         # How many times more often than all sessions they must have.
param linkTrial be 200        # Loads of its page within which a link must be followed.
param linkNodes be 1000       # How many of the most read nodes can get a link.
param window be 10000         # How many of the latest sessions are looked at.

script review(): begin
  Recent := latest(Sessions, window);
  forEach a in Nodes[FILTER ON n: n.hasOwnLink = true]: begin
    forEach l in linksFrom(a)[FILTER ON l: l.ownLink = true]: call reconsider(l, Recent);
    a.hasOwnLink := length(linksFrom(a)[FILTER ON l: l.ownLink = true]) > 0
  end;
  forEach a in mostRead(Recent, linkNodes)[FILTER ON n: n.hasOwnLink != true]:
    call linkFrom(a, readers(Recent, a), Recent)
end

# A node gets one link: to the best of the nodes that its readers also read.
script linkFrom(a, Readers, Recent):
  if length(Readers) >= linkMinimum then begin
    Linked := nodesLinkedFrom(a) + (nodesLinkedTo(a) - nodesLinkedTo(navigationAid, a));
    Fitting := (mostRead(Readers, 20) - a - Linked)[
      FILTER ON b: a[b].ignored != true AND length(readers(Readers, b)) >= max({
        linkMinimum,
        linkShare * length(Readers),
        linkLift * length(Readers) * length(readers(Recent, b)) / length(Recent)})];
    forEach b in subset(Fitting, 1, 1): begin
      addLink(navigationAid, a, b) as l;
      l.ownLink := true;
      l.score := length(readers(Readers, b)) / length(Readers);
      l.reason := text("Read together with ", title(a));
      l.trialStart := a.linkingLoads;
      a.hasOwnLink := true
    end
  end

script reconsider(l, Recent): begin
  a := source(l);
  b := target(l);
  isOver := a.linkingLoads - l.trialStart >= linkTrial;
  if isOver AND l.trialClicks = 0 then a[b].ignored := true;
  if isOver then begin
    l.trialStart := a.linkingLoads;
    l.trialClicks := 0
  end;
  if a[b].ignored = true OR length(readers(readers(Recent, a), b)) < linkMinimum / 2 then
    deleteLink(navigationAid, a, b)
end

# A name is declared once, on any owner.
when initialization do begin
  addTrackingVariable website.linkingLoads;  # Of a node: loads while it had a link of ours.
  addTrackingVariable website.hasOwnLink;    # Of a node: it has one now.
  addTrackingVariable website.ownLink;       # Of a link: this policy added it.
  addTrackingVariable website.trialStart;    # Of that link: its source's loads at the start.
  addTrackingVariable website.trialClicks;   # Of that link: its clicks since.
  addTrackingVariable website.ignored        # a[b]: nobody followed the link from a to b.
end

when load on node do
  if node.hasOwnLink = true then node.linkingLoads := node.linkingLoads + 1
when click on link do
  if link.ownLink = true then link.trialClicks := link.trialClicks + 1

when length(Sessions) >= linkMinimum do call review()
when every 1 hours do call review()
