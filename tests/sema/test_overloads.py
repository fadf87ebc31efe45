"""Each overload names its own parameter, by which the tests tell them apart."""

import pytest

from cuda_lsp.sema import inference, overloads, resolve


def call_of(probe, declarations, parameters, call):
    cx, call = probe(f"{declarations}\ntemplate <class U> void f({parameters}) {{ probe({call}); }}")
    targets = tuple(overloads.candidate(*found) for found in resolve.declarations(cx, call.callee))
    return cx, call, targets, inference.types_of(cx, call.arguments)


@pytest.mark.parametrize(
    ("heads", "given", "chosen"),
    [
        (["void g(int a)", "void g(float b)"], "float x", "b"),
        (["void g(int a)", "void g(double b)"], "short x", "a"),
        (["void g(__half* a)", "void g(__nv_bfloat16* b)"], "nv_bfloat16* x", "b"),
        (["void g(__half2 a)", "void g(__nv_bfloat162 b)"], "half2 x", "a"),
        (["void g(int* a)", "void g(void* b)"], "float* x", "b"),
        (["template <class T> void g(T* a)", "void g(int* b)"], "int* x", "b"),
        (["template <class T> void g(T* a)", "void g(int* b)"], "float* x", "a"),
        (["void g(Box<int> a)", "void g(Box<float> b)"], "Box<float> x", "b"),
        (["void g(int a, int = 0)", "void g(float b, float)"], "float x", "a"),
    ],
)
@pytest.mark.parametrize("ending", [" {}", ";"])
def test_a_run_and_the_editor_take_the_same_overload(probe, heads, given, chosen, ending):
    declarations = "template <class T> struct Box { T item; };\n" + "\n".join(head + ending for head in heads)
    cx, _, targets, types = call_of(probe, declarations, given, "g(x)")
    choice = overloads.choose(cx.project, targets, (), types, False)
    assert (choice.target.function.parameters[0].name, choice.is_guess) == (chosen, False)
    assert overloads.possible(cx, targets, False, 1, lambda: types)[0] == choice.target


def test_an_unknown_argument_leaves_all_possible_and_the_choice_a_guess(probe):
    cx, _, targets, types = call_of(probe, "void g(int a) {}\nvoid g(float* b) {}", "U x", "g(x)")
    assert overloads.choose(cx.project, targets, (), types, False).is_guess
    assert overloads.possible(cx, targets, False, 1, lambda: types) == list(targets)


def test_a_guess_passes_over_a_stub_that_never_returns(probe):
    arms = "#ifndef WITH_GPU\nint g(int a) { abort(); }\n#else\nint g(int b) { return b; }\n#endif"
    cx, _, targets, types = call_of(probe, arms, "int x", "g(x)")
    choice = overloads.choose(cx.project, targets, (), types, False)
    assert (choice.target.function.parameters[0].name, choice.is_guess) == ("b", True)


def test_a_number_does_not_go_to_the_projects_overload_for_vectors(probe):
    cx, _, targets, types = call_of(probe, "float3 fabsf(float3 a) { return a; }", "float x", "fabsf(x)")
    assert overloads.choose(cx.project, targets, (), types, True) is None


def test_template_arguments_are_explicit_deduced_or_default(probe):
    declarations = """
        template <class T, int N> struct Tile { T items[N]; };
        template <int Step, class T, int N, class Out, int Rest = Step + N> void g(const Tile<T, N>& a, Out* b) {}"""
    cx, call, [target], _ = call_of(probe, declarations, "Tile<short, 8> x, double* y", "g<2>(x, y)")
    bound = overloads.bind_call(cx, target.function, call.callee, call.arguments)
    shown = {name: getattr(value, "name", None) or value.value for name, value in bound}
    assert shown == {"Step": 2, "T": "short", "N": 8, "Out": "double", "Rest": 10}
