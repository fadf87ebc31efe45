"""Each name that may be meant is a constant of its own, so the value tells which was found."""

import pytest

from cuda_lsp.sema.values import number

TWO = "namespace a { constexpr int k = 1; } namespace b { constexpr int k = 2; }\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("namespace a { struct C { enum { k = 1 }; }; }\nusing a::C;\nvoid f() { probe(k); }", None),
        ("namespace a { struct C { enum { k = 1 }; }; }\nenum { k = 2 };\nvoid f() { using a::C; probe(k); }", 2),
        (TWO + "using b::k;\nvoid f() { probe(k); }", 2),
        (TWO + "using namespace a;\nvoid f() { probe(k); }", 1),
        (TWO + f"using /* {'long ' * 60}*/ namespace a;\nvoid f() {{ probe(k); }}", 1),
        (TWO + "using std::k;\nvoid f() { probe(k); }", None),
        (TWO + "namespace c = b;\nvoid f() { probe(c::k); }", 2),
        (TWO + "namespace c { using b::k; }\nvoid f() { probe(c::k); }", 2),
        ("namespace a { using b::k; } namespace b { using a::k; }\nvoid f() { probe(a::k); }", None),
        ("enum { k = 1 }; struct B { enum { k = 2 }; }; struct D : B { void f(); };\nvoid D::f() { probe(k); }", 2),
        ("template <int N> struct B { enum { k = N }; }; template <class T> struct D : B<3> { void f() { probe(k); } };", 3),
        ("enum { k = 1 }; template <class T> struct B { enum { k = 2 }; };\ntemplate <class T> struct D : B<T> { void f() { probe(k); } };", 1),
        ("template <int N> struct S { enum { k = 1 }; };\ntemplate <> struct S<0> { enum { k = 2 }; void f() { probe(k); } };", 2),
        ("struct S { S(); int a, b; void f() { probe(sizeof(S)); } };", 8),
        ("struct B { B(); short a; }; struct D : B { int b; void f() { probe(sizeof(B)); } };", 2),
        ("struct T { short a; }; struct S { operator T() const; void f() { probe(sizeof(T)); } };", 2),
        ("struct L { enum { k = 1 }; }; template <class T> struct S { using L = T; void f() { probe(L::k); } };", None),
        ("template <class T> struct V { enum { k = 1 }; }; template <> struct V<V<int>> { enum { k = 2 }; };\nvoid f() { probe(V<V<int>>::k); }", 2),
        ("template <int N> struct A : A<2 * N>, A<2 * N + 1>, A<3 * N> {};\nstruct D : A<1> { void f() { probe(k); } };", None),
    ],
)  # fmt: skip
def test_what_a_name_means(probe, text, value):
    assert number(*probe(text)) == value
