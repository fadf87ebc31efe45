from cuda_lsp.sema.values import number


def test_a_thread_local_variable_keeps_its_value_between_calls(probe):
    assert number(*probe("void f() { int n = 1; probe(n); n++; }")) == 1
    assert number(*probe("void f() { thread_local int n = 1; probe(n); n++; }")) is None
