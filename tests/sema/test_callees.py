import pytest

from cuda_lsp.sema.callees import callees, with_bodies

CLASSES = """
struct A { void run(float*); };
struct B { void run(int*); void run(char*); };
struct D : B {};
struct V { virtual void go(); };
struct W : V { void go() override; };
struct E { void put(int); };
struct F : E { using E::put; void put(char); };
void A::run(float*) {}
void B::run(int*) {}
void B::run(char*) {}
"""


@pytest.mark.parametrize(
    ("parameter", "call", "classes"),
    [
        ("A* p", "p->run(0)", "A"),
        ("D& p", "p.run(0)", "B"),
        ("std::unique_ptr<B>& p", "p->run(0)", "B"),
        ("std::vector<A*>& p", "p[0]->run(0)", "A"),
        ("Unseen* p", "p->run(0)", ""),
        ("V* p", "p->go()", "VW"),
        ("F f", "f.put(1)", "EF"),
    ],
)
def test_a_method_is_found_in_the_class_of_its_object(probe, parameter, call, classes):
    cx, call = probe(f"{CLASSES}void f({parameter}) {{ probe({call}); }}")
    assert {each.owners[-1] for each in callees(cx.project, cx.unit, call)} == set(classes)


def test_a_friend_does_not_hide_the_function_that_it_names(probe):
    cx, call = probe("int g(int) { return 1; }\nstruct S { friend int g(int); void f() { probe(g(1)); } };")
    assert [each.defined for each in callees(cx.project, cx.unit, call)] == [True]


def test_a_prototype_leads_to_the_definition_of_its_own_overload(probe):
    others = {"g.cu": "void g(float* p) {}\nvoid g(int* p) {}"}
    cx, call = probe("void g(int*);\nvoid f() { probe(g(0)); }", others)
    [found] = with_bodies(cx.project, callees(cx.project, cx.unit, call))
    assert "int*" in found.text
