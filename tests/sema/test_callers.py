from cuda_lsp.project.units import functions
from cuda_lsp.sema.callers import LEVELS, Callers, chains_to
from cuda_lsp.sema.calls import MOST_USES, Use
from tests.support.marked import MAIN, ROOT, Memory


def callers(sources, name="leaf", **options):
    project = Memory(sources).project
    pieces = project.source(f"{ROOT}/{MAIN}").walk()
    [function] = [each for piece in pieces for each in functions(project, piece) if each.name == name and each.defined]
    return Callers(project, function, **options)


def walked(callers, through=lambda use: True):
    steps = callers.walk(through)
    return [f"{callee.name} < {use.function.name if isinstance(use, Use) else use.reason}" for callee, use in steps]


def test_a_walk_goes_nearest_first_and_says_where_it_leaves_sight():
    sources = {
        MAIN: "void leaf() {}\nvoid near() { leaf(); }\nint main() { near(); }",
        "other.cu": "void leaf();\nvoid far() { leaf(); }\nHandler table[] = {far};",
    }
    expected = ["leaf < near", "leaf < far", "near < main", "far < registered", "main < unused"]
    assert walked(callers(sources)) == expected
    assert walked(callers(sources), lambda use: use.function.name == "far") == [expected[at] for at in (0, 1, 3)]
    assert walked(callers(sources, levels=1))[2:] == ["near < not-followed", "far < not-followed"]


def test_recursion_ends_and_is_no_use():
    assert walked(callers("void leaf(int n) { leaf(n - 1); }")) == ["leaf < unused"]
    mutual = "void twig();\nvoid leaf() { twig(); }\nvoid twig() { leaf(); }"
    assert walked(callers(mutual)) == ["leaf < twig", "twig < leaf"]


def test_a_chain_is_complete_only_within_the_limits():
    def chain(length):
        text = "void f0() {}\n" + "".join(f"void f{at + 1}() {{ f{at}(); }}\n" for at in range(length))
        return chains_to(*callers(text, "f0")[:2])

    assert chain(LEVELS - 1).complete and not chain(LEVELS + 1).complete
    crowd = callers("void leaf() {}\nvoid user() {" + "leaf();" * (MOST_USES + 1) + "}")
    assert [*crowd.uses()][MOST_USES:] == [("not-followed", None)]
    assert [use.function.name for use in crowd.functions()] == ["user"]


def test_a_functor_is_used_where_it_is_handed_on():
    functor = "struct Op { void operator()() {} };\n"
    assert walked(callers(functor + "void user() { run(Op()); }", "operator()"))[0] == "operator() < user"
    assert walked(callers(functor, "operator()")) == ["operator() < not-followed"]


def test_what_is_called_from_outside():
    def is_outside(user):
        return callers(f"void leaf() {{}}\n{user}").is_called_from_outside()

    assert not any(map(is_outside, ["void user() { leaf(); }", "void user() { apply(leaf); }"]))
    assert all(map(is_outside, ["", "auto kept = leaf;", "void user() { kept = leaf; }"]))
    assert is_outside('void user() { leaf(); }\nPYBIND11_MODULE(name, m) { m.def("leaf", &leaf); }')
