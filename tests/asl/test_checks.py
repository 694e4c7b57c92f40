import pytest

from wsdm_adapt.asl import LoadError, Program


def chain_of_scripts(count, calls):
    body = "script s{0}(): begin " + "call s{1}(); " * calls + "end\n"
    return "".join(body.format(i, i + 1) for i in range(count)) + f"script s{count}(): alert(1)"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("script go(): alert(1)\nwhen load do call goo()", "2:14: there is no script `goo`; did"),
        ("script a(): alert(1)\nscript a(): alert(2)", "already defined on line 1"),
        ("script a(x, x): alert(x)", "`x` is listed twice"),
        ("param k be 1 param k be 2", "`k` is declared twice"),
        ("param a be b param b be 1", "only the parameters above it"),
        ("script a(): call b() script b(): monitor load do call a()", "itself: a -> b -> a"),
        ("script a(x): alert(x) when load do call a()", "`a` takes 1 argument, not 0"),
        ("script a(): alert(1) when load do a()", "run with `call a(...)`"),
        ("when load do call alert(1)", "natives need no `call`"),
        ("when load do x := lenght(Nodes)", "did you mean `length`?"),
        ("when load do x := linked(nA, 1, 2)", "did you mean `linked?`?"),
        ("when load do x := nodesLinkedTo()", "takes 1 or 2 arguments, not 0"),
        ("when load do length(Nodes)", "is a function, not a rule"),
        ('when load do x := addNode("a")', "is an operation"),
        ("when load do alert(1) as x", "takes no `as`"),
        ("when load do website := 1", "`website` is a constant"),
        ("param k be 1 when load do k := 2", "`k` is a constant"),
        ("when load do forEach Nodes in Pages: alert(1)", "`Nodes` is a native set"),
        ("script a(nA): alert(1)", "`nA` is a constant"),
        ("when load do forEach n in Nodes: n := 1", "`n` is an iterator"),
        ("when load do begin total := 1; alert(totl) end", "did you mean `total`?"),
        ("when load do begin forEach n in Nodes: alert(1); alert(n) end", "nothing gives `n`"),
        ("when load do begin monitor load do x := 1; alert(x) end", "nothing gives `x`"),
        ("script a(): alert(x) when load do begin x := 1; call a() end", "nothing gives `x`"),
        ("when click on node do alert(1)", "nothing gives `node`"),
        ("when load do alert(website.veiws)", "declares `veiws`; did you mean `views`?"),
        ('when load do alert(open("/etc/passwd"))', "there is no function `open`"),
        ("when load do alert(website.__class__)", "unexpected character '_'"),
        (
            "param p0 be 1 " + "".join(f"param p{i + 1} be {'-' * 50}p{i} " for i in range(30)),
            "nested more than 100",
        ),
        (chain_of_scripts(60, 1), "nested more than 100"),
        (chain_of_scripts(25, 2), "with its calls spelled out"),
        ("param p0 be 1 " + "".join(f"param p{i + 1} be p{i} + p{i} " for i in range(40)), "large"),
    ],
    ids=lambda value: value[:40],
)
def test_load_errors(source, message):
    with pytest.raises(LoadError) as caught:
        Program(source, "p.asl")
    assert message in str(caught.value)
    assert str(caught.value).startswith("p.asl:")


def test_an_override_must_have_its_default_s_type():
    with pytest.raises(LoadError, match=r"p.asl:1:1: \[policy.params\] k must be a number"):
        Program("param k be 10", "p.asl", {"k": "ten"})
