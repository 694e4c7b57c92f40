# Direct guidance: one emphasised "next" link, where most visitors go on the same way.

param guideShare be 0.3       # The share of onward moves that the next page needs.
param guideMinimum be 20      # The fewest visits to this page that count as evidence.

when initialization do addTrackingVariable website.guideLoads

when load on node do node.guideLoads := node.guideLoads + 1

when load on node do begin
  me := currentSession();
  # A type of its own, so that a recommender beside this policy does not clear its link.
  clearSessionLinks(processLogic, me);
  # Sessions include imported ones; loads include visitors who have no session.
  if node.guideLoads >= guideMinimum
      OR length(Sessions[FILTER ON s: node[s].views > 0]) >= guideMinimum then
    forEach next in recommended("transitions", 1):
      if score("transitions", next) >= guideShare then begin
        addSessionLink(processLogic, me, node, next) as step;
        # A recommender's scores are chances, so this link comes before them all.
        step.score := 1 + score("transitions", next);
        step.reason := reason("transitions", next);
        step.emphasis := 1
      end
end
