"""Random policies that are mostly well typed, so that they get deep into the evaluator."""

import re

# By the kind of thing wanted: its spellings, the plain ones first.
FORMS = {
    "num": "0|1|2|0.5|k|<num>+<num>|<num>*<num>|<num>/<num>|(<num>-<num>)|-<num>|length(<set>)"
    "|<cell>|<node>[<session>].views|max(<nums>)|stdev(<nums>)|mad(<nums>)|average(<nums>)"
    '|distance(<node>,<node>)|similarity(<node>,<node>)|score("blend",<node>)|blockSize()'
    "|moves(<sessions>,<node>,<node>)|" + "9" * 300,
    "bool": "true|true|false|<num> > <num>|<any> = <any>|NOT (<bool>)|<bool> AND <bool>"
    "|<bool> OR <bool>|linked?(<type>,<node>,<node>)|inAudienceTrack?(<node>,<class>)"
    "|matches?(<node>,<text>)|offerable?(<node>)|node?(<text>)",
    "text": '"a"|"Courses"|"/*"|"é/%"|id(<node>)|title(<node>)|text(<any>,<any>)'
    '|reason("blend",<node>)',
    "type": "nA|nA|semantic|structural|linktype(<link>)",
    "node": 'n|n|node("Home")|node("Courses")|node("Contact")|currentNode()|projection(<nodes>)'
    "|root(<class>)|target(<link>)|source(<link>)",
    "session": "s|s|currentSession()|currentSession()|projection(<sessions>)",
    "link": "l|l|projection(Links)|projection(linksFrom(<node>))",
    "class": 'audience("Student")|audienceClass(<node>)|audienceClass(<session>)'
    "|audienceClass(<chunk>)|currentAudienceClass()",
    "chunk": 'chunk("Address")|chunk("Timetable")|target(projection(Connections))',
    "page": 'page("Info")|page("Home")|project(Pages,length(Pages))',
    "nodes": "Nodes|Nodes|S|trail(<session>)|{<node>,<node>}|(<nodes>+<node>)|(<nodes>-<nodes>)"
    "|(<nodes>*<nodes>)|<nodes>[FILTER ON n:<bool>]|<nodes>[SORT ON n:<num>]"
    '|subset(<nodes>,<num>,<num>)|nodesLinkedFrom(<node>)|recommended("blend",<num>)'
    "|mostRead(<sessions>,<num>)|nodesInAudienceTrack(<class>)|nodesFromChunk(<chunk>)"
    "|addElementAtIndex(<nodes>,<node>,<num>)",
    "sessions": "Sessions|Sessions|<sessions>[FILTER ON s:<bool>]|<sessions>[SORT ON s:<num>]"
    "|readers(<sessions>,<node>)|(<sessions>-<sessions>)|(<sessions>+<session>)"
    "|latest(<sessions>,<num>)",
    "nums": "{}|{1,1,2}|<nodes>[MAP ON n:<num>]|<sessions>[MAP ON s:<num>]|ALL <node>.views",
    "set": "Links|Pages|Connections|Chunks|<nodes>|<sessions>|<nums>|<set>[MAP ON x:<any>]",
    "owner": "website|n|s|l|<node>|<session>|<link>|<page>|<class>",
    "cell": "n.v|website.v|l.score|l.emphasis|<owner>.v|<owner>[<owner>].v|s[<session>].v",
    "any": "1|n|<num>|<bool>|<text>|<type>|<owner>|<set>",
    "rule": "alert(n)|n.v := n.v + 1|website.v := website.v - 0.5|alert(<any>)"
    "|begin <rule>; <rule> end|begin <rule>; <rule>; <rule> end|begin <rule>; <rule>; <rule> end"
    "|if <bool> then <rule>|forEach m in <nodes>: begin q := m; <rule> end"
    "|forEach t in <sessions>: begin s := t; <rule> end|S := <nodes>|n := <node>|s := <session>"
    "|<cell> := <num>|<cell> := <text>|addTrackingVariable <cell> initialized on <num>"
    "|monitor load on <node> do <rule>|monitor click on <link> if <bool> do <rule>"
    "|monitor sessionEnd on <session> do <rule>|monitor load on node do <rule>"
    "|forEach m in Nodes: monitor load on m do begin n := m; <rule> end"
    "|addNode(<text>) as n|deleteNode(<node>)|addPage(<text>)|addNodeToPage(<node>,<page>)"
    "|deleteNodeFromPage(<node>,<page>)|connect(<chunk>,<node>)|disconnect(<chunk>,<node>)"
    "|addLink(<type>,<node>,<node>) as l|deleteLink(<type>,<node>,<node>)"
    "|addSessionLink(<type>,<session>,<node>,<node>) as l|clearSessionLinks(<type>,<session>)"
    "|addSessionLinks(<type>,<session>,<node>,<nodes>)|call f(<node>,<session>,<link>,<nodes>)"
    "|deleteSessionLink(<type>,<session>,<node>,<node>)",
    "when": "load|load|load|click|sessionStart|sessionEnd|every 1 minutes|true|initialization",
}
SET_UP = 'n := node("Theses"); s := projection(Sessions); l := projection(Links); S := Nodes'


def spell(kind, random, depth):
    if random.random() < 0.01 and kind not in ("rule", "when", "cell"):
        kind = "any"
    forms = FORMS[kind].split("|")
    form = random.choice(forms if depth > 0 else [form for form in forms if "<" not in form])
    return re.sub(r"<(\w+)>", lambda found: spell(found[1], random, depth - 1), form)


def random_policy(random):
    lines = [
        "param k be 3 when initialization do addTrackingVariable website.v",
        f"script f(n, s, l, S): {spell('rule', random, 2).replace('call f', 'alert')}",
        random.choice(["", "when load do clearSessionLinks(nA, currentSession())"]),
    ]
    for _ in range(4):
        when = spell("when", random, 1)
        rules = "; ".join(spell("rule", random, random.randint(1, 3)) for _ in range(3))
        now = "n := currentNode(); s := currentSession();" if when == "load" else ""
        lines.append(f"when {when} do begin {SET_UP}; {now} {rules} end")
    return "\n".join(lines)


def mangled(source, random):
    """The source with a few words dropped, doubled, swapped or replaced by noise."""
    words = re.findall(r"\w+|\s+|.", source)
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(words))
        noise = chr(random.choice([0, 9, 34, 35, 92, 0xE9, 0x202E, 0x1F600]))
        words[place] = random.choice(["", words[place] * 2, random.choice(words), noise])
    return "".join(words)
