# Recommends from the words of the visit, so it needs the pages' text and no history.

# "content" ranks pages by their words and links. The others search for four words, which
# "page", "relevant" and "query" have learned to choose, and "fhw", "mfw" and "stfidf" count.
param model be "content"

# What training uses to find the goal pages of unmarked sessions: "tree", "bayes", "boosted",
# the "best" of those, or "none" for each session's last page.
param classifier be "best"

when initialization do begin
  Models := {"content", "page", "relevant", "query", "fhw", "mfw", "stfidf"};
  if {model} - Models != {} then
    reject("[policy.params] model must be one of", Models, "and not", model);
  Classifiers := {"best", "tree", "bayes", "boosted", "none"};
  if {classifier} - Classifiers != {} then
    reject("[policy.params] classifier must be one of", Classifiers, "and not", classifier)
end

when load do begin
  clearSessionLinks(navigationAid, currentSession());
  Found := recommended(text("goal-", model), blockSize());
  # Until the words of the visitor's pages are known, the site's structure has to serve.
  if model = "content" AND length(Found) = 0 then Found := recommended("blend", blockSize());
  addSessionLinks(navigationAid, currentSession(), currentNode(), Found)
end
