import pytest

from cuda_lsp.ide.names.spelling import type_name
from cuda_lsp.sema.inference import type_of
from cuda_lsp.sema.values import number

PRELUDE = """
struct Cell { short weight; Cell* next() const; double operator()(int); };
struct Row { Cell& operator[](int); Cell* operator->(); template <class T> T* as(); };
static inline float* scratch(int n) { n++; return 0; }
auto later(long n) -> decltype(n);
template <class T> T first(const T* all);
int pick(int); double pick(double);
__device__ float3 fabsf(float3 v) { v.x = 0; return v; }
namespace shapes { struct Box {}; char label(Box); }
template <class T> struct Traits { using type = int; static constexpr int k = 1; float scale; };
template <> struct Traits<char> { using type = long; static constexpr int k = 2; double scale; };
"""


def spelled(probe, parameters, expression, statements="", guesses=False):
    text = f"{PRELUDE}template <class T> void f({parameters}) {{ {statements} probe({expression}); }}"
    return type_name(type_of(*probe(text, guesses=guesses)))


@pytest.mark.parametrize(
    ("parameters", "expression", "expected"),
    [
        ("", "scratch(1)", "float*"),
        ("", "later(1)", "long"),
        ("short* p", "first(p)", "short"),
        ("T* p", "first(p)", ""),
        ("", "pick(1.5)", "double"),
        ("T n", "pick(n)", ""),
        ("float3 v", "fabsf(v)", "float3"),
        ("T v", "fabsf(v)", ""),
        ("Cell c", "c.next()->weight", "short"),
        ("Cell c", "c(1)", "double"),
        ("Row r", "r[0].weight", "short"),
        ("Row r", "r->weight", "short"),
        ("Row r", "r.as<long>()", "long*"),
        ("std::unique_ptr<float[]> p", "p.get()", "float*"),
        ("std::shared_ptr<Cell> p", "(*p).weight", "short"),
        ("std::vector<Cell> v", "v.back().weight", "short"),
        ("shapes::Box b", "label(b)", "char"),
        ("int b", "label(b)", ""),
        ("Traits<char> t", "t.scale", "double"),
        ("Traits<T> t", "t.scale", ""),
    ],
)
def test_the_type_of_an_expression(probe, parameters, expression, expected):
    assert spelled(probe, parameters, expression) == expected


def test_the_variable_of_a_range_has_the_type_of_its_elements(probe):
    assert spelled(probe, "std::vector<Cell>& all", "cell.weight", "for (auto& cell : all)") == "short"


def test_an_overload_may_name_another_in_its_own_parameters(probe):
    text = "short g(int);\nlong g(decltype(g(1))* p);\nvoid f(short* p) { probe(g(p)); }"
    assert type_name(type_of(*probe(text))) == "long"


def test_this_has_its_class_in_a_method_that_is_defined_outside(probe):
    assert type_name(type_of(*probe("struct S { void f(); };\nvoid S::f() { probe(this); }"))) == "S*"


def test_a_guess_is_the_primary_template_but_not_its_aliases_or_values(probe):
    assert spelled(probe, "Traits<T> t", "t.scale", guesses=True) == "float"
    assert spelled(probe, "typename Traits<T>::type t", "t", guesses=True) != "int"
    for expression in ("Traits<T>::k", "sizeof(Traits<T>)"):
        assert number(*probe(f"{PRELUDE}template <class T> void f() {{ probe({expression}); }}", guesses=True)) is None
