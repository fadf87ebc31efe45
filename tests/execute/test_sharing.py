"""What runs share to save time changes no result: compiled code, remembered lanes, and dropped temporaries."""

import numpy as np

from cuda_lsp.execute import lanes
from cuda_lsp.execute.values import INT32
from tests.support.marked import Memory
from tests.support.runs import subjects, usual_run, written


def test_an_array_that_was_freed_does_not_lend_its_results_to_the_next():
    for value in range(3 * 8192):
        assert lanes.operate(np.full(2, value, "int32"), 1, "+", INT32).tolist() == [value + 1] * 2


def test_a_number_is_not_taken_for_the_array_whose_identity_it_equals():
    ones, twos = np.ones(2, "int64"), np.full(2, 2, "int64")
    assert lanes.operate(ones, twos, "+", (64, True)).tolist() == [3, 3]
    assert lanes.operate(ones, id(twos), "+", (64, True)).tolist() == [id(twos) + 1] * 2


def test_compiled_code_follows_an_edit_of_a_member_or_a_method_that_only_the_run_looks_up():
    header = "struct Row {{ int skip = {}; __device__ int last() const {{ return {}; }} }};"
    kernel = """
    #include "row.h"
    __device__ Row make_row() { return {}; }
    __global__ void k(int* p) { __shared__ int s[4]; auto row = make_row(); s[row.skip + row.last()] = 1; }
    void run(int* p) { k<<<1, 1>>>(p); }"""
    memory = Memory({"row.h": header.format(0, 3), "a.cu": kernel}, "out-of-bounds")
    for skip, last, faults in ((0, 3, 0), (1, 3, 1), (1, 2, 0)):
        memory.write("row.h", header.format(skip, last))
        assert len(memory.findings()) == faults


def test_one_expression_selects_from_each_object_that_it_is_given():
    run = usual_run("""
    struct Pair { int first, second; };
    __device__ int second(const Pair& pair) { return pair.second; }
    __global__ void k(int* p) {
      Pair a{1, 2}, b{3, 4};
      p[second(a)] = p[second(b)] = 0;
      a.second = 5;
      p[second(a)] = 0;
    }
    void run(int* p) { k<<<1, 1>>>(p); }""")
    assert written(run.first) == [[4], [2], [5]]


def test_skipped_rounds_may_write_through_a_pointer_that_an_earlier_round_declared():
    run = usual_run("""
    __global__ void k(int* p) {
      int counts[2] = {0, 0};
      for (int i = 0; i < 1000; ++i) if (i % 500 == 0) { int* own = counts; own[1] += 1; }
      p[counts[1]] = 1;
    }
    void run(int* p) { k<<<1, 1>>>(p); }""")
    assert written(run.first) == [None]


def test_a_value_from_many_returns_has_as_many_terms_as_returns():
    returns = "".join(f"if (n < {8 * at}) return {at};" for at in range(1, 31))
    (subject,) = subjects(f"""
    int blocks(int n) {{ {returns} return 31; }}
    __global__ void k(int* p) {{ p[blockIdx.x] = 1; }}
    void run(int* p, int n) {{ k<<<blocks(n), 1>>>(p); }}""")
    assert 60 <= len(list(subject.launch.grid[0].walk())) < 100
