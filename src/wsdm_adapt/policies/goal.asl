# Recommends from the words of the visit, so it needs the pages' text and no history.

# "content" ranks pages by their words and links. The others search for four words, which
# "page", "relevant" and "query" have learned to choose, and "fhw", "mfw" and "stfidf" count.
param model be "content"

# What training uses to find the goal pages of unmarked sessions: "tree", "bayes", "boosted",
# the "best" of those, or "none" for each session's last page.
param classifier be "best"

when initialization do begin
  if model != "content" AND model != "page" AND model != "relevant" AND model != "query"
     AND model != "fhw" AND model != "mfw" AND model != "stfidf" then
    reject("[policy.params] model must be content, page, relevant, query, fhw, mfw or stfidf, not",
           model);
  if classifier != "best" AND classifier != "tree" AND classifier != "bayes"
     AND classifier != "boosted" AND classifier != "none" then
    reject("[policy.params] classifier must be best, tree, bayes, boosted or none, not", classifier)
end

when load do begin
  clearSessionLinks(navigationAid, currentSession());
  let Found be recommended(text("goal-", model), blockSize());
  # Until the words of the visitor's pages are known, the site's structure has to serve.
  if model = "content" AND length(Found) = 0 then Found := recommended("blend", blockSize());
  addSessionLinks(navigationAid, currentSession(), currentNode(), Found)
end
