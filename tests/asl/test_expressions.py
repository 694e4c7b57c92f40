import pytest

from tests.support.policies import activate, alerts_of, graph_snapshot
from wsdm_adapt.asl import RunError

SET_UP = """
    home := node("Home"); courses := node("Courses"); students := node("Students");
    student := audience("Student"); first := projection(Sessions);
"""


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return graph_snapshot(tmp_path_factory.mktemp("graph"))


def cases(table):
    return [tuple(map(str.strip, line.split("=>"))) for line in table.strip().splitlines()]


@pytest.mark.parametrize(
    ("expression", "shown"),
    cases(r"""
    1 + 2 * 3 - 4 / 8                                   => 6.5
    text(1 / 0, 0 / 0, -0)                              => 000
    {1 = true, "structural" = structural, nA = navigationAid} => {false, false, true}
    {node("Home") = page("Home"), home = node("Home")}  => {false, true}
    {{1, 2, 2} = {2, 1}, {1} = {true}, {} != {}}        => {true, false, false}
    {false AND 1, true OR 1, NOT false}                 => {false, true, true}
    {home, 1, home, 1}                                  => {Home, 1, 1}
    {3, 1, 3} + {2, 1} + 4 - 3                          => {1, 2, 4}
    {1, 1, 2, 3} / {3}                                  => {1, 2}
    {3, 2, 2, 1} INTERSECT {1, 2} UNION {true}          => {2, 1, true}
    {3, 1, 2}[FILTER ON x: x > 1; MAP ON x: x * 2; SORT ON x: x] => {4, 6}
    {"b", "a", "c"}[SORT ON x: 0]                       => {b, a, c}
    Nodes[MAP ON n: audienceClass(n)]                   => {Visitor, Student}
    Sessions[SORT ON s: 0; MAP ON s: length(trail(s))]  => {2, 3, 4}
    ALL students.views                                  => {2, 0, 0}
    ALL node("Contact").views                           => {0, 1, 0}
    students.views                                      => 0
    subset({1, 2, 3}, -5, 2) + subset({4}, 2, 9) + subset({5}, 1, 0) => {1, 2}
    latest({1, 2, 3}, 2)                                => {2, 3}
    addElement(addElement({home, 1}, home), 1)          => {Home, 1, 1}
    addElementAtIndex(addElementAtIndex({home, 1}, home, 99), 1, -1) => {1, 1, Home}
    project(Nodes, 2)                                   => About
    trail(first)                                        => {Home, Courses, Students, Theses}
    Pages                                               => {Home, Info, Students, Courses, Theses}
    Connections                                         => {About -> Address, Courses -> Timetable}
    Chunks + AudienceClasses                            => {Address, Timetable, Visitor, Student}
    Links[FILTER ON l: linktype(l) = semantic]          => {Courses -semantic-> About}
    linksFrom(students)[MAP ON l: target(l)]            => {Courses, Theses}
    nodesLinkedTo(node("About"))                        => {Home, Courses}
    nodesLinkedTo(semantic, node("About")) + nodesLinkedFrom(semantic, home) => {Courses}
    nodesInAudienceTrack(student)                       => {Students, Courses, Theses}
    chunksInAudienceTrack(student) + nodesFromChunk(chunk("Address")) => {Timetable, About}
    chunksFromNode(courses) + root(student)             => {Timetable, Students}
    {audienceTrack(chunk("Timetable")), audienceClass(project(Sessions, 2))} => {Student, Visitor}
    inAudienceTrack?(chunk("Address"), student)         => false
    inAudienceTrack?(courses, student)                  => true
    {linked?(structural, home, students), linked?(semantic, home, students)} => {true, false}
    {distance(home, courses), distance(courses, home)}  => {2, 6}
    {matches?(courses, "/c*"), matches?(home, "/c*"), node?("Nope")} => {true, false, false}
    text(id(home), "\"\\", title(courses), 0.25)        => Home"\Courses0.25
    {min({3, 1}), max({3, 1}), average({1, 1, 4})}      => {1, 3, 2}
    {range({1, 5}), middle({1, 2, 9})}                  => {4, 5}
    {median({4, 1, 2, 9}), mad({1, 2, 4, 9}), stdev({1, 3, 5}), stdev({7})} => {3, 1.5, 2, 0}
    {min({}), average({}), mad({}), stdev({})}          => {0, 0, 0, 0}
    {length(readers(Sessions, courses)), length(readers({first}, courses))} => {2, 1}
    length(Sessions - readers(Sessions, home))          => 1
    mostRead(readers(Sessions, courses), 3)             => {Courses, Theses, Home}
    {moves(Sessions, students, courses), moves(Sessions, node("Theses"), home)} => {1, 0}
    """),
)
def test_values(snapshot, expression, shown):
    assert alerts_of(snapshot, f"{SET_UP} alert({expression})") == [shown]


@pytest.mark.parametrize(
    ("rules", "shown"),
    cases("""
    if true then x := 2; alert(x)                                                   => 2
    n := 7; forEach n in {1}: x := n; alert(n, x, {2}[MAP ON n: n], n)              => 7 1 {2} 7
    t := ""; forEach a in {1, 2}, b in {a, 5}: t := text(t, a, b); alert(t)         => 11152225
    length := length(Nodes); alert(length)                                          => 6
    home[courses].score := 1; alert(courses[home].score, home.score, home[courses].score) => 0 0 1
    addTrackingVariable home[s].v initialized on "a"; addTrackingVariable home.v initialized on 2; alert(home.v, home[first].v, courses.v) => a a 0
    forEach n in Nodes: begin deleteNode(courses); last := n; if id(n) = "Courses" then alert(n) end; alert(last) => Theses
    deleteNode(students); alert(length(Nodes))                                      => 6
    deleteNode(courses); alert(length(Links), length(Connections), length(Chunks), trail(first)) => 4 1 2 {Home, Students, Theses}
    addLink(nA, home, courses) as l; l.score := 3; addLink(nA, home, courses) as m; alert(m.score) => 3
    addLink(nA, home, courses) as l; l.score := 3; deleteLink(nA, home, courses); addLink(nA, home, courses); alert(l.score) => 0
    home[courses].score := 1; deleteNode(courses); addNode("Courses") as c; alert(home[c].score) => 0
    Before := Links; addLink(nA, home, courses); alert(length(Before[MAP ON l: 1]), length(Links)) => 6 7
    addLink(nA, home, home); Before := Links; addLink(nA, home, courses); alert(length(Before[MAP ON l: 1])) => 7
    addNode("New") as n; addPage("P") as p; addNodeToPage(n, p); alert(audienceClass(n), matches?(n, "/_adapt/*"), n[first].views) => Visitor true 0
    connect(chunk("Address"), home); disconnect(chunk("Address"), node("About")); alert(nodesFromChunk(chunk("Address"))) => {Home}
    """),  # noqa: E501
)
def test_rules(snapshot, rules, shown):
    assert alerts_of(snapshot, SET_UP + rules) == [shown]


def test_scripts_and_params(snapshot):
    source = """
        param k be 2  param twice be k * 2  param start be node("Home")
        when initialization do begin x := 1; call hide(x); alert(x, k, twice, start) end
        script hide(k): begin k := k + 10; x := 5; alert(k) end"""
    assert activate(snapshot, source).alerts == ["11", "1 2 4 Home"]


@pytest.mark.parametrize(
    ("rules", "message"),
    cases("""
    if 1 then alert(1)                          => a condition must be a boolean, not a number
    x := "a" + "b"                              => join strings with text(...)
    x := true < 1                               => `<` does not take a boolean and a number
    x := 1 UNION 2                              => `UNION` does not take a number and a number
    x := {1} * 1                                => `*` does not take a set and a number
    x := {{1}}                                  => a set cannot be a member of a set
    x := Nodes[SORT ON n: id(n)]                => the value after SORT must be a number
    x := max({1, true})                         => each member in `max` must be a number
    x := title(1)                               => argument 1 of `title` must be a node, not a number
    x := project({1}, 2)                        => there is no position 2 in a set of 1
    x := subset({1}, 1.5, 2)                    => must be a whole number
    x := node("Nope")                           => there is no node "Nope"
    x := currentSession()                       => no current session
    x := currentNode()                          => only in a `load` or a `click`
    if false then x := 1; alert(x)              => `x` has not been given a value yet
    home.score := home                          => a cell's value must be a number, a boolean or
    home.score := nA                            => not a link type
    x := 1; x.score := 1                        => owner or index must be an element
    home.score := "a"; home.score := home.score + 1 => cannot add to `score`
    forEach n in home: alert(n)                 => must be a set, not a node
    monitor click on home do alert(1)           => the target of `click` must be a link
    deleteNode(courses); alert(courses.score)   => a node that has been deleted
    l := projection(Links); deleteLink(structural, home, target(l)); x := source(l) => a link that has been deleted
    x := 10; forEach a in Nodes, b in Nodes: x := x * x => too large to be a number
    x := "ab"; forEach a in Nodes, b in Nodes: x := text(x, x) => at most 10,000 characters
    addPage("..")                               => not only dots
    forEach a in Nodes b in Nodes c in Nodes d in Nodes e in Nodes f in Nodes g in Nodes: x := 1 => limit of 100,000 steps
    """),  # noqa: E501
)
def test_run_time_errors(snapshot, rules, message):
    with pytest.raises(RunError) as caught:
        alerts_of(snapshot, SET_UP + rules)
    assert message in caught.value.cause
    assert str(caught.value).startswith("test.asl:4:")
