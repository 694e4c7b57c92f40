import pytest

from wsdm_adapt.asl import LoadError, Program
from wsdm_adapt.asl.parser import MAX_SOURCE, parse_policy
from wsdm_adapt.asl.syntax import same


def error_of(source):
    with pytest.raises(LoadError) as caught:
        Program(source, "p.asl")
    return str(caught.value)


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("foreach a in Nodes: x := a == a", "forEach a in Nodes: x := a = a"),
        ("forEach a in A b in B: x := 1", "forEach a in A: forEach b in B: x := 1"),
        ("x := A[SORT on n: 1; MAP ON n: 2]", "x := A[SORT ON n: 1][MAP ON n: 2]"),
        ("begin let x; let X; let y be 2; end", "begin x := 0; X := {}; y := 2 end"),
        ("x := 1 - 2 - 3 * 4 / 5", "x := (1 - 2) - ((3 * 4) / 5)"),
        ("x := NOT a < b OR c AND d", "x := (NOT (a < b)) OR (c AND d)"),
        ("x := A DIFFERENCE B UNION C", "x := A DIFFERENCE (B UNION C)"),
        ("x # why\r\n\t:= -a.b", "x := -(a.b)"),
    ],
)
def test_spellings_that_mean_the_same(spelling, plain):
    first, second = (parse_policy(f"when load do {rule}", "p") for rule in (spelling, plain))
    assert same(first, second)


def test_a_difference_in_grouping_is_a_different_tree():
    sources = ["when 1 - 2 - 3 do x := 1", "when 1 - (2 - 3) do x := 1"]
    assert not same(*(parse_policy(source, "p") for source in sources))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("when load do\n  if true alert(1)", "p.asl:2:11: unexpected `alert`; is a `then` missing"),
        ("when load do begin\n x := 1\n y := 2 end", "p.asl:3:2: unexpected `y`; is a `;` missing"),
        ("when load do begin x := 1", "unexpected end of the file; is an `end` missing"),
        ("when load do begin x := 1\nwhen click do x := 2", "2:1: unexpected `when`; is an `end`"),
        ("when load do x := 1; y := 2", "several go between `begin` and `end`"),
        ("when load alert(1)", "is a `do` missing"),
        ("when load do forEach n in Nodes alert(n)", "is a `:` missing"),
        ("when load do alert(length(Nodes)", "is a `)` missing"),
        ("when load do x = 1", "did you mean `:=`?"),
        ("when load do if x := 1 then alert(1)", "did you mean `=`?"),
        ("when load do if true Then alert(1)", "did you mean `then`?"),
        ("when load do if true and true then alert(1)", "did you mean `AND`?"),
        ("when load do ForEach n in Nodes: alert(n)", "did you mean `forEach`?"),
        ("when load do if true then alert(1) else alert(2)", "there is no `else`"),
        ("when every day do alert(1)", "did you mean `every 1 days`?"),
        ("when load do let days be 1", "`days` is a reserved word"),
        ("when load do days := 1", "`days` is a reserved word"),
        ("when load do x := 1 < 2 < 3", "comparisons do not chain"),
        ("when load do x := ", "expected a value"),
        ("when load do x := 'a'", "strings take double quotes"),
        ('when load do x := "a\\n"', "its only escapes are"),
        ("when\xa0load do x := 1", "1:5: unexpected character '\\xa0': this is a non-breaking"),
        ("when load do x? := 1", "only a function's name may end in `?`"),
        ("when load do x := ALL website[website].views", "takes no index"),
        ("when 30 February 2031 do alert(1)", "there is no 30 February 2031"),
        ("when every 0 days do alert(1)", "positive whole numbers"),
        ("when 1.5 hours do alert(1)", "positive whole numbers"),
        ("when 99999999 years do alert(1)", "at most 1000 years"),
        ("when load do x := " + "9" * 400, "too large"),
    ],
)
def test_a_syntax_error_says_where_and_what_to_do(source, message):
    assert message in error_of(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("#" * (MAX_SOURCE + 1), "at most 1,000,000 characters"),
        ("when load do x := {" + "1," * 100_000, "at most 50,000 words"),
        ("when load do x := " + "(" * 5000, "nested more than 100"),
        ("when load do " + "begin " * 120 + "end " * 120, "nested more than 100"),
        ("when load do x := 1" + "+1" * 2000, "nested more than 100"),
        ("when load do x := website" + ".score" * 2000, "nested more than 100"),
        ("when load do forEach " + "a in Nodes " * 2000 + ": x := 1", "nested more than 100"),
    ],
    ids=range(7),
)
def test_huge_or_deep_source_is_refused(source, message):
    assert message in error_of(source)


def test_a_long_list_of_conditions_is_not_deep():
    assert Program("when " + " OR ".join(["false"] * 500) + " do alert(1)", "p").tree.clauses
