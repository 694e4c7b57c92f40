"""Random policies, in which loops, pipelines, scripts and cells nest freely.

A plan may round sums differently, so no inexact number is ever compared or sorted by: those go
only into the variables `r` and `q`, which only the results read.
"""

import random

_START = """
when initialization do begin
  addTrackingVariable website.gap; addTrackingVariable website.hits;
  addTrackingVariable website.mark; addTrackingVariable node("/").seen initialized on 2;
  node("/b/").hits := 3; node("/")[node("/b/")].hits := 1;
  forEach n in Nodes: monitor load on n do n[currentSession()].own := n[currentSession()].own + 1;
  addTrackingVariable website.own
end
"""
_LOCALS = """me := currentSession(); here := currentNode(); a := 0; b := 1; c := 2; r := 0; q := 1;
 f := false; g := true; A := {}; B := trail(me); S := {}; T := subset(Sessions, 2, 5); L := {};
 best := here;"""
_RESULTS = ("a", "b", "c", "r", "q", "f", "g", "A", "B", "S", "T", "L", "best")
_SCRATCH = ("me[{}].gap", "{}.gap", "{}[me].gap")
_STATISTICS = ("min", "max", "range", "middle", "median", "mad")


def random_policy(seed):
    return _Writer(seed).policy()


class _Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.nodes, self.sessions, self.scripts = ["here"], [], []
        self.names = 0

    def pick(self, *options):
        """Runs one of the options. Listing an option twice makes it likelier."""
        option = self.rng.choice(options)
        return option() if callable(option) else option

    def policy(self):
        monitors = []
        for _ in range(self.pick(1, 1, 2)):
            rules = [self.loop(3) if i == 0 else self.rule(3) for i in range(self.pick(1, 2, 3))]
            self.rng.shuffle(rules)
            shown = self.rng.sample(_RESULTS, self.pick(3, 8, len(_RESULTS)))
            shown += [f"Sessions[MAP ON s: {cell.format('s')}]" for cell in _SCRATCH]
            # A monitor statement has no plan, so this makes each rule a piece of its own.
            split = self.pick("", "", "if false then monitor click do let z;")
            monitors.append(
                f"when load do begin {_LOCALS}\n clearSessionLinks(nA, me); {split}\n"
                + ";\n".join([*rules, f"alert({', '.join(shown)})"])
                + "\nend"
            )
        return "\n".join([_START, *self.scripts, *monitors])

    def within(self, pool, write):
        self.names += 1
        pool.append(name := f"{'n' if pool is self.nodes else 's'}{self.names}")
        try:
            return write(name)
        finally:
            pool.pop()

    def latest(self, pool):
        return pool[-1] if self.rng.random() < 0.6 else self.rng.choice(pool)

    def node(self):
        return self.latest(self.nodes) if self.rng.random() < 0.97 else "best"

    def session(self):
        return self.latest(self.sessions) if self.sessions and self.rng.random() < 0.75 else "me"

    def views(self):
        return f"{self.node()}[{self.session()}].{self.pick('views', 'views', 'own')}"

    def cell(self):
        if self.sessions and self.rng.random() < 0.7:
            return self.pick(_SCRATCH[0], *_SCRATCH).format(self.latest(self.sessions))
        node = self.node()
        return self.pick(
            *(f"{node}.hits", f"{node}.seen", f"me[{node}].hits", "website.hits"),
            f"{node}[{self.node()}].hits",
        )

    def over_a_set(self, depth, write):
        """`write` gets a set and the name of its member."""
        pool = self.pick(self.nodes, self.sessions)
        members = self.members(pool, depth)
        return self.within(pool, lambda name: write(members, name))

    def members(self, pool, depth):
        if pool is self.nodes:
            plain = ["Nodes", "Nodes", "Nodes", "A", "B", "trail(me)", f"trail({self.session()})"]
            rare = f"nodesLinkedFrom({self.node()})", f"{{{self.node()}, here}}"
            plain.append(self.pick(*rare))
        else:
            plain = ["Sessions", "Sessions", "Sessions", "S", "T"]
        if depth <= 0 or self.rng.random() < 0.6:
            return self.pick(*plain)
        source, depth = self.members(pool, depth - 1), depth - 1

        def step(kind, body):
            return self.within(pool, lambda name: f"{source}[{kind} ON {name}: {body(depth)}]")

        return self.pick(
            lambda: step("FILTER", self.condition),
            lambda: step("FILTER", self.condition),
            lambda: step("SORT", self.key),
            lambda: f"subset({step('SORT', self.key)}, {self.pick('1, 3', '2, 4', '7, 99')})",
            lambda: f"({source} {self.pick('+', '-', '*')} {self.members(pool, depth)})",
            lambda: f"({source} {self.pick('+', '-')} {self.latest(pool or ['me'])})",
        )

    def key(self, depth):
        return self.pick("", "-") + self.number(depth) + self.pick("", f" / {self.number(0)}")

    def numbers(self, depth):
        return self.pick(
            *[lambda: self.over_a_set(depth, lambda S, x: f"{S}[MAP ON {x}: {self.number(depth)}]")]
            * 3,
            lambda: f"ALL {self.node()}.views",
            lambda: f"{{{self.number(depth)}, {self.number(depth)}}}",
            "L",
        )

    def number(self, depth):
        if depth <= 0 or self.rng.random() < 0.35:
            simple = "0", "1", "1", "2", "0.5", "a", "b", "c", self.cell
            return self.pick(*simple, *[self.views] * 6)
        depth -= 1
        return self.pick(
            *[lambda: f"({self.number(depth)} {self.pick(*'++-*')} {self.number(0)})"] * 2,
            *[lambda: f"length({self.members(self.pick(self.nodes, self.sessions), depth + 1)})"]
            * 2,
            lambda: self.over_a_set(
                depth, lambda S, x: f"length({S}[FILTER ON {x}: {self.condition(depth)}])"
            ),
            lambda: f"{self.pick('min', 'max', *_STATISTICS)}({self.numbers(depth)})",
            lambda: self.pick(f"distance({self.node()}, {self.node()})", self.views),
        )

    def condition(self, depth):
        def viewed():
            return f"{self.views()} {self.pick('> 0', '> 0', '= 0', '>= 1', '!= 0', '< 1', '> 1')}"

        def compared():
            sign = self.pick("<", "<=", "=", "!=", ">", ">=")
            return f"{self.number(depth)} {sign} {self.pick('0', '1', '3', lambda: self.number(0))}"

        def about_elements():
            return self.pick(
                f"{self.node()} {self.pick('=', '!=')} {self.rng.choice(self.nodes)}",
                f"{self.session()} = {self.session()}",
                f"linked?(structural, {self.node()}, {self.node()})",
                f"audienceClass({self.session()}) = audienceClass({self.node()})",
                f'inAudienceTrack?({self.node()}, audience("Buyer"))',
                f'matches?({self.node()}, "/a/*")',
                f"A = {self.pick('B', '{}')}",
            )

        if depth <= 0:
            return self.pick(*[viewed] * 6, compared, compared, about_elements, self.pick("f", "g"))
        return self.pick(
            *(viewed, viewed, compared, compared),
            lambda: f"NOT ({self.condition(depth - 1)})",
            lambda: f"({self.condition(depth - 1)} AND {self.condition(depth - 1)})",
            lambda: f"({self.condition(0)} {self.pick('AND', 'OR', 'OR')} {self.condition(0)})",
            lambda: f"({self.condition(0)}) {self.pick('=', '!=')} ({self.condition(0)})",
        )

    def loop(self, depth):
        return self.over_a_set(
            min(depth, 2), lambda S, x: f"forEach {x} in {S}: {self.block(depth - 1)}"
        )

    def block(self, depth):
        return f"begin {'; '.join(self.rule(depth) for _ in range(self.pick(1, 1, 2, 2, 3)))} end"

    def rule(self, depth):
        if depth <= 0:
            return self.pick(self.assignment, self.guarded, self.guarded)
        return self.pick(
            *(self.assignment, self.guarded, self.guarded, lambda: self.loop(depth)),
            lambda: f"if {self.condition(2)} then {self.block(depth - 1)}",
            *[lambda: self.counted(depth)] * 2,
            lambda: self.pick(self.effect, self.effect, self.search, self.call),
        )

    def guarded(self):
        return f"if {self.condition(1)} then {self.assignment()}"

    def counted(self, depth):
        """An inner count or flag, and then a use of it."""
        self.names += 1
        x, cell = f"x{self.names}", self.cell()
        start, step, value = self.pick(
            *[(f"let {x}", f"{x} := {x} + STEP", x)] * 3,
            (f"{x} := 1", f"{x} := 0", x),
            (f"{cell} := 0", f"{cell} := {cell} + STEP", cell),
        )

        def inner(members, name):
            amount = self.pick("1", "1", self.views, lambda: self.number(1))
            rule = f"if {self.condition(1)} then {step.replace('STEP', amount)}"
            more = self.pick("", "", "", lambda: f"; {self.rule(depth - 1)}")
            return f"forEach {name} in {members}: begin {rule}{more} end"

        use = self.pick(
            f"q := q * {value} / 3",
            f"r := r + {value} / 7",
            f"{self.cell()} := {value}",
            f"L := addElement(L, {value})",
            lambda: f"if {value} {self.pick('> 0', '= 1', '>= 2')} then {self.rule(0)}",
            lambda: f"if {value} > 0 then {self.effect()}",
        )
        return f"begin {start}; {self.over_a_set(1, inner)}; {use} end"

    def assignment(self):
        x, node, flag = self.pick(*"abc"), self.node(), self.pick("f", "g")
        options = [
            *[f"{x} := {x} + 1"] * 2,
            lambda: f"{x} := {x} {self.pick('+', '-')} {self.number(1)}",
            lambda: f"{x} := {self.number(2)}",
            lambda: f"{x} := max({{{x}, {self.views()}}})",
            lambda: f"{x} := min({{9, {x} * 2 + {self.views()}}})",
            lambda: f"r := r + {self.pick('average', 'stdev')}({self.numbers(1)})",
            lambda: f"r := r + {self.number(1)} / {self.pick('3', self.views)}",
            lambda: f"q := q * ({self.views()} + 2) / 3",
            f"{flag} := {self.pick('true', 'false')}",
            lambda: f"{flag} := {flag} {self.pick('AND', 'OR')} {self.condition(0)}",
            *(f"A := A + {{{node}}}", f"A := A + {node}", f"B := B - {node}"),
            self.pick(f"A := addElementAtIndex(A, {node}, 1)", f"B := addElement(B, {node})"),
            lambda: f"L := {self.pick('addElement(L, {})', 'L + {}').format(self.views())}",
            lambda: f"{self.pick('A', 'B')} := {self.members(self.nodes, 2)}",
            lambda: f"{self.pick('S', 'T')} := {self.members(self.sessions, 2)}",
        ]
        if self.sessions:
            session = self.latest(self.sessions)
            options += [f"S := S + {session}", f"if length(S) < 3 then S := S UNION {{{session}}}"]
        return self.pick(*options)

    def search(self):
        """The idioms that stand in for `else`, `break` and "the best"."""
        x, value, test = self.pick(*"abc"), self.number(1), self.condition(0)
        sign, again = self.pick("<", ">", "<=", ">="), self.pick(test, self.condition(0))
        return self.pick(
            f"if {value} {sign} {x} then begin best := {self.node()}; {x} := {value} end",
            f"if {test} AND {x} {sign} 3 then begin {self.effect()}; {x} := {x} + 1 end",
            f"begin {x} := {x} + 1; if {x} <= 3 then {self.assignment()} end",
            f"if NOT f AND {test} then begin f := true; {self.assignment()} end",
            f"begin if {test} then y := {value}; if NOT ({test}) then y := 1; r := r + y end",
            f"begin if {test} then w := {value}; if {again} then r := r + w end",
            f"begin if {value} > 1 then y := 1; if {value} <= 1 then y := 2; r := r + y end",
        )

    def effect(self):
        cell, node = self.cell(), self.node()
        link = f"addSessionLink(nA, me, here, {node})"
        return self.pick(
            *[lambda: f"{cell} := {self.number(2)}"] * 2,
            lambda: f"{cell} := {cell} + {self.number(1)}",
            lambda: f"{self.pick(node, self.session())}.mark := {self.condition(0)}",
            link,
            lambda: (
                f"begin {link} as l; l.score := {self.number(1)}; l.reason := title({node}) end"
            ),
            lambda: f'alert("at", {node}, {self.number(1)})',
            lambda: self.pick(
                f"addLink(structural, {node}, {self.node()})",
                f"deleteLink(structural, {self.node()}, {node})",
                f"deleteSessionLink(nA, me, here, {node})",
                f"addTrackingVariable {node}.seen initialized on 5",
                f"addTrackingVariable {self.session()}.gap",
                f"alert({node}.mark = true, project({self.pick('A', 'B')}, 2))",
            ),
        )

    def call(self):
        arguments = ", ".join(self.nodes[1:] + self.sessions) or "unused"
        body = f"begin {_LOCALS} {self.counted(1)}; {self.effect()} end"
        self.scripts.append(f"script f{len(self.scripts)}({arguments}): {body}")
        return f"call f{len(self.scripts) - 1}({arguments.replace('unused', '0')})"
