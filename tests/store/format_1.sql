-- A backup of a small simulated site, as release 0.1 writes it. Never edit or regenerate it.
PRAGMA journal_mode = WAL;
PRAGMA application_id = 1465074765;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE "console_attempts" (
   "queue" TEXT,
   "time" INTEGER
);
CREATE TABLE "console_logins" (
   "digest" TEXT PRIMARY KEY,
   "expires" INTEGER
);
CREATE TABLE "documents" (
   "url" TEXT PRIMARY KEY,
   "body" BLOB
);
CREATE TABLE "feedback" (
   "id" INTEGER PRIMARY KEY,
   "session" INTEGER,
   "time" INTEGER,
   "remark" TEXT
);
INSERT INTO "feedback" VALUES(1,1,1700000001000000,'["goal","/a"]');
CREATE TABLE "nodes" (
   "number" INTEGER PRIMARY KEY,
   "id" TEXT,
   "url" TEXT
);
INSERT INTO "nodes" VALUES(1,'/','https://example.com/');
INSERT INTO "nodes" VALUES(2,'/a','https://example.com/a');
INSERT INTO "nodes" VALUES(3,'/c','https://example.com/c');
INSERT INTO "nodes" VALUES(4,'/b','https://example.com/b');
CREATE TABLE "outside_answers" (
   "words" TEXT PRIMARY KEY,
   "session" INTEGER,
   "time" INTEGER,
   "answer" TEXT
);
CREATE TABLE "pages" (
   "id" TEXT PRIMARY KEY,
   "title" TEXT,
   "language" TEXT,
   "body_checksum" INTEGER,
   "proposed_title" INTEGER,
   "size" INTEGER,
   "content" BLOB
);
INSERT INTO "pages" VALUES('/b','b','',2300389099,-1,53,X'7801AB562A482C2E4E4C4F2D56B28A8E56724CCA2F2D514852D2898E8D8DD551CAC9CCCB06490099C5A5B9B98945954A564A4AB500E0911162');
INSERT INTO "pages" VALUES('/c','c','',2278080017,-1,53,X'7801AB562A482C2E4E4C4F2D56B28A8E56724CCA2F2D514856D2898E8D8DD551CAC9CCCB06490099C5A5B9B98945954A564A4AB500E0B11163');
INSERT INTO "pages" VALUES('/a','a','',2590216165,-1,53,X'7801AB562A482C2E4E4C4F2D56B28A8E56724CCA2F2D514854D2898E8D8DD551CAC9CCCB06490099C5A5B9B98945954A564A4AB500E0711161');
CREATE TABLE "policy_changes" (
   "number" INTEGER PRIMARY KEY,
   "time" INTEGER,
   "cause" TEXT,
   "change" TEXT
);
INSERT INTO "policy_changes" VALUES(1,1800003700000000,'count.asl:3','["addLink", ["semantic", "/c", "/a"]]');
CREATE TABLE "policy_facts" (
   "digest" TEXT PRIMARY KEY,
   "key" TEXT,
   "value" TEXT,
   "revision" INTEGER
);
INSERT INTO "policy_facts" VALUES('a09dc430fd3507130b5ac05e','["","!",null,["m","load","23f0d4dbd0:40:1",""]]','1798906889601907704000',1);
INSERT INTO "policy_facts" VALUES('12c790a221cac5a5fee8614b','["","=loads",["w","website","website"]]','0.0',1);
INSERT INTO "policy_facts" VALUES('76d291db01b861f2ae1dbfc6','["","!",null,["m","load","fc665a7327:2:1",""]]','1798906889601907705000',1);
INSERT INTO "policy_facts" VALUES('5867767931e9385873542ebe','["","loads",["w","website","website"]]','4.0',2);
CREATE TABLE "policy_schedules" (
   "name" TEXT PRIMARY KEY,
   "due" INTEGER,
   "holds" INTEGER,
   "turn" INTEGER
);
INSERT INTO "policy_schedules" VALUES('fc665a7327:3:1',1800007200000000,0,1);
CREATE TABLE "policy_versions" (
   "number" INTEGER PRIMARY KEY,
   "definition" TEXT,
   "activated" INTEGER
);
INSERT INTO "policy_versions" VALUES(1,'[[["knn.asl", "# Nearest neighbours: offers what the k sessions most like this one also read.\n\nparam k be 10\nparam threshold be 0.5        # a node is offered when more than this share of the k viewed it\nparam latest be 0             # learn from only this many of the newest sessions; 0 is all\nparam sameAudience be false   # learn only from sessions of the visitor''s audience class\nparam sameTrack be false      # offer only nodes in that class''s track\nparam minViews be 0           # offer nothing until the visitor has viewed this many nodes\nparam prefer be \"neither\"     # \"near\" or \"far\": weight the offers by their distance in links\n\nwhen initialization do begin\n  if k < 1 then reject(\"k must be at least 1, not\", k);\n  let MustBeWhole be subset({}, k, latest);\n  if prefer != \"near\" AND prefer != \"far\" AND prefer != \"neither\" then\n    reject(\"prefer must be \\\"near\\\", \\\"far\\\" or \\\"neither\\\", not\", prefer)\nend\n\nscript recommend(me, here, Seen): begin\n  Peers := Sessions;\n  if latest > 0 then Peers := subset(Peers, length(Peers) - latest + 1, length(Peers));\n  if sameAudience then Peers := Peers[FILTER ON s: audienceClass(s) = audienceClass(me)];\n\n  # The nearest session is the one that missed the fewest of the visitor''s nodes.\n  Nearest := subset(Peers[SORT ON s: length(Seen[FILTER ON v: v[s].views = 0])], 1, k);\n\n  forEach u in Nodes: begin\n    votes := length(Nearest[FILTER ON s: u[s].views > 0]);\n    if votes / k > threshold AND u[me].views = 0\n        AND (NOT sameTrack OR inAudienceTrack?(u, audienceClass(me))) then begin\n      weight := 1;\n      if prefer = \"near\" then weight := 1 / distance(here, u);\n      if prefer = \"far\" then weight := distance(here, u) / (distance(here, u) + 1);\n      addSessionLink(navigationAid, me, here, u) as link;\n      link.score := votes / k * weight;\n      link.reason := text(\"Read in \", votes, \" of the \", length(Nearest), \" visits most like yours\")\n    end\n  end\nend\n\nwhen load do begin\n  me := currentSession();\n  clearSessionLinks(navigationAid, me);\n  if length(trail(me)) >= minViews then call recommend(me, currentNode(), trail(me))\nend\n"], ["count.asl", "when initialization do addTrackingVariable website.loads\nwhen load do website.loads := website.loads + 1\nwhen every 1 hours do addLink(semantic, node(\"/c\"), node(\"/a\"))\n"]], {}, ""]',1800000000000000);
CREATE TABLE "policy_vetoes" (
   "change" TEXT PRIMARY KEY
);
CREATE TABLE "revisions" (
   "name" TEXT PRIMARY KEY,
   "revision" INTEGER
);
INSERT INTO "revisions" VALUES('store id',2);
INSERT INTO "revisions" VALUES('views',6);
INSERT INTO "revisions" VALUES('rewrites',1);
INSERT INTO "revisions" VALUES('policy versions',1);
INSERT INTO "revisions" VALUES('policy facts',2);
INSERT INTO "revisions" VALUES('steps',1);
INSERT INTO "revisions" VALUES('pages',1);
INSERT INTO "revisions" VALUES('policy changes',1);
INSERT INTO "revisions" VALUES('feedback',1);
CREATE TABLE "sessions" (
   "key" INTEGER PRIMARY KEY,
   "name" TEXT,
   "start" INTEGER,
   "last" INTEGER,
   "live" INTEGER,
   "ended" INTEGER
);
INSERT INTO "sessions" VALUES(1,'s1700000000',1700000000000000,1700000001000000,0,NULL);
INSERT INTO "sessions" VALUES(2,'s1700000600',1700000600000000,1700000601000000,0,NULL);
INSERT INTO "sessions" VALUES(6289389812226826481,'live-574866b62bbda0f1',1800000000000000,1800000000000000,1,1800003700000000);
CREATE TABLE "settings" (
   "name" TEXT PRIMARY KEY,
   "value" TEXT
);
INSERT INTO "settings" VALUES('store id','0a5de129736508d6');
INSERT INTO "settings" VALUES('secret','yBcTSHSl40I9rzyQ90sW9IsiwgZOg9q8yNHTlStAJsA');
CREATE TABLE "site_indexes" (
   "url" TEXT PRIMARY KEY,
   "arrays" BLOB
);
CREATE TABLE "steps" (
   "day" INTEGER,
   "source" INTEGER,
   "target" INTEGER,
   "offered" INTEGER,
   "count" INTEGER,
   PRIMARY KEY ("day", "source", "target", "offered")
);
INSERT INTO "steps" VALUES(20833,0,2,0,1);
INSERT INTO "steps" VALUES(20833,2,4,0,1);
CREATE TABLE "tallies" (
   "day" INTEGER,
   "name" TEXT,
   "count" INTEGER,
   PRIMARY KEY ("day", "name")
);
INSERT INTO "tallies" VALUES(20833,'nothing-to-recommend',4);
INSERT INTO "tallies" VALUES(20833,'measure: added up to 50000 us',2);
INSERT INTO "tallies" VALUES(20833,'measure: added microseconds',62687);
INSERT INTO "tallies" VALUES(20833,'measure: added up to 2000 us',1);
INSERT INTO "tallies" VALUES(20833,'measure: added up to 1000 us',1);
INSERT INTO "tallies" VALUES(20833,'measure: anonymous views',2);
CREATE TABLE "trials" (
   "session" INTEGER PRIMARY KEY,
   "label" TEXT,
   "block_clicks" INTEGER,
   "clicks_to_goal" INTEGER,
   "milliseconds_to_goal" INTEGER
);
CREATE TABLE "views" (
   "id" INTEGER PRIMARY KEY,
   "session" INTEGER,
   "time" INTEGER,
   "node" INTEGER,
   "source" INTEGER,
   "shown" TEXT,
   "policy_version" INTEGER,
   "experiment_group" TEXT
);
INSERT INTO "views" VALUES(1,1,1700000000000000,1,NULL,NULL,NULL,NULL);
INSERT INTO "views" VALUES(2,1,1700000001000000,2,NULL,NULL,NULL,NULL);
INSERT INTO "views" VALUES(3,2,1700000600000000,2,NULL,NULL,NULL,NULL);
INSERT INTO "views" VALUES(4,2,1700000601000000,3,NULL,NULL,NULL,NULL);
INSERT INTO "views" VALUES(5,6289389812226826481,1800000000000000,4,0,'',1,NULL);
INSERT INTO "views" VALUES(6,6289389812226826481,1800000000000000,3,4,'',1,NULL);
CREATE TABLE "withdrawn" (
   "id" TEXT PRIMARY KEY
);
CREATE UNIQUE INDEX "idx_nodes_id"
    ON "nodes" ("id");
CREATE INDEX "idx_sessions_name"
    ON "sessions" ("name");
CREATE INDEX "idx_sessions_start"
    ON "sessions" ("start");
CREATE INDEX "idx_sessions_last"
    ON "sessions" ("last");
CREATE INDEX idx_sessions_unended_last ON sessions (last) WHERE live = 1 AND ended IS NULL;
CREATE INDEX "idx_views_session"
    ON "views" ("session");
CREATE INDEX "idx_feedback_session"
    ON "feedback" ("session");
CREATE INDEX "idx_feedback_time"
    ON "feedback" ("time");
CREATE INDEX "idx_trials_label_block_clicks_clicks_to_goal_milliseconds_to_goal"
    ON "trials" ("label", "block_clicks", "clicks_to_goal", "milliseconds_to_goal");
CREATE INDEX "idx_policy_facts_revision"
    ON "policy_facts" ("revision");
COMMIT;
