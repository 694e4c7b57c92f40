# The default policy: fills the block from the built-in recommender.

# "goal" aims at the page that the visitor is trying to reach, "next" at their next click.
param aim be "goal"

script offer(recommender):
  addSessionLinks(navigationAid, currentSession(), currentNode(),
                  recommended(recommender, blockSize()))

when initialization do
  if aim != "goal" AND aim != "next" then
    reject("[policy.params] aim must be \"goal\" or \"next\", not", aim)

when load do begin
  clearSessionLinks(navigationAid, currentSession());
  if aim = "goal" then call offer("blend");
  if aim = "next" then call offer("blend-next")
end
